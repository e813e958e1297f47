import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from engine.analysis.stability import Prober
from gui.tabs.explore.loadings import LoadingsPanel
from gui.tabs.stability.plots import AngleSweep, LoadingIntervals
from tests.gui.user import (
    CTRL,
    as_text,
    cancel,
    click,
    drag,
    open_sample,
    open_tab,
    paste,
    pick,
    press,
    settle,
    texts,
    type_into,
    wait_until,
)


@pytest.fixture
def tab(window):
    return window.workspace.stability.content


def visit(window):
    open_tab(window.workspace.tabs, window.workspace.stability)


def median_angles(tab):
    whiskers = tab.angles.view.whiskers
    return dict(zip(whiskers.names, whiskers.values[1], strict=True))


def every_plot(tab):
    yield tab.fan.view
    for panel in (tab.angles, tab.intervals):
        for form in panel.form.buttons.values():
            click(form)
            yield panel.view


@pytest.fixture
def hold_probes(gate, monkeypatch):
    def hold():
        held = gate("engine.analysis.stability.Prober.probe", Prober.probe)
        monkeypatch.setattr(Prober, "probe", lambda *given, **named: held(*given, **named))
        return held

    return hold


def test_the_plane_holds_while_its_axes_swing_until_a_gap_opens(window, tab):
    open_sample(window, "plane")
    angles = median_angles(tab)
    assert angles["PC1"] == pytest.approx(45, abs=8)
    assert angles["Top 2"] < 0.001
    assert tab.controls.verdict.text().startswith("PC1 and PC2 are stable only as a pair.")
    type_into(tab.controls.k.box, "1")
    assert "K = 1 splits them, so prefer 2" in tab.controls.verdict.text()
    type_into(tab.controls.k.box, "3")
    assert list(median_angles(tab)) == ["PC1", "PC2", "PC3"]
    press(tab.fan.gap, Qt.Key_PageUp)
    assert tab.fan.gap_reading.text() == "10 %"
    assert median_angles(tab)["PC1"] < 0.01
    assert "can be read alone" in tab.controls.verdict.text()


def test_iris_keeps_its_first_axis_under_each_perturbation(window, explore, tab):
    open_sample(window, "iris")
    assert explore.loadings.verdict.text() == "PC1 and PC2 can be read alone."
    visit(window)
    controls = tab.controls
    assert median_angles(tab)["PC1"] < 5
    assert not controls.amount.isVisible()
    for kind, least, most in (
        ("noise", "1e−8 of each deviation", "1 of each deviation"),
        ("rounding", "to 8 decimals", "to the nearest 1,000"),
    ):
        click(controls.kind.buttons[kind])
        press(controls.amount, Qt.Key_Home)
        assert controls.reading.text() == least
        assert median_angles(tab)["PC1"] < 1e-6
        assert f", by {kind}" in controls.basis.text()
        press(controls.amount, Qt.Key_End)
        assert controls.reading.text() == most


@pytest.mark.usefixtures("wine")
def test_a_fast_drag_does_not_starve_the_picture(window, tab, hold_probes):
    visit(window)
    click(tab.controls.kind.buttons["noise"])
    slider, held, sizes = tab.controls.amount, hold_probes(), []
    slider.setValue(slider.minimum())
    tab.fan.view.session.changed.connect(
        lambda: sizes.append(tab.fan.view.probe.stability.perturbation.size)
    )
    path = [QPointF(x, slider.height() / 2) for x in (8, 40, 80, 120)]
    drag(slider, path, wait=False)
    assert held.reached.wait(5)
    assert held.calls == 1
    held.open()
    settle(window)
    assert 1e-8 in sizes
    assert sizes[-1] == pytest.approx(10 ** (slider.value() / 10))
    assert sizes[-1] > 1e-7


def test_replicates_stream_in_before_the_slider_is_let_go(window, session, tab):
    open_sample(window, "digits")
    visit(window)
    click(tab.controls.kind.buttons["noise"])
    slider, seen = tab.controls.amount, []
    slider.setValue(slider.minimum())
    settle(window)
    session.changed.connect(lambda: seen.append(tab.controls.basis.text()))
    path = [QPointF(x, slider.height() / 2) for x in (8, 90)]
    drag(slider, path, on_step=lambda: wait_until(lambda: "so far" in "".join(seen)))
    assert seen[-1].startswith("From 200 replicates, by noise")


@pytest.mark.usefixtures("wine")
def test_the_sweep_says_why_it_is_empty(window, tab, hold_probes):
    visit(window)
    hold_probes()
    click(tab.angles.form.buttons[AngleSweep], wait=False)
    cancel(window)
    assert "Cancelled." in texts(tab.angles.view)


def test_whole_trials_are_resampled(window, tab):
    random = np.random.default_rng(0)
    table = np.repeat(random.normal(size=(3, 8)), 50, axis=1) + 0.01 * random.normal(size=(3, 400))
    trials = np.repeat(list("abcdefgh"), 50)
    paste(window, as_text({"trial": trials, **dict(zip("xyz", table, strict=True))}))
    visit(window)
    by_rows = median_angles(tab)["PC1"]
    pick(tab.controls.trials, "Whole trials, by trial")
    assert "Resampled 8 groups" in tab.controls.basis.text()
    assert median_angles(tab)["PC1"] > 3 * by_rows


@pytest.mark.usefixtures("wine")
def test_cancelled_work_can_be_run_again(window, tab, hold_probes):
    visit(window)
    held = hold_probes()
    click(tab.controls.kind.buttons["noise"], wait=False)
    cancel(window)
    assert tab.controls.verdict.text() == "Cancelled."
    assert window.status.again.isVisible()
    held.open()
    click(tab.controls.again)
    assert "can be read alone" in tab.controls.verdict.text()
    assert not (tab.controls.again.isVisible() or window.status.again.isVisible())


@pytest.mark.usefixtures("wine")
def test_no_verdict_outlives_its_fit(window, session, explore, tab, hold_probes):
    visit(window)
    before, held = tab.controls.verdict.text(), hold_probes()
    session.select(np.arange(12, 178))
    window.status.exclude.click()
    wait_until(held.reached.is_set)
    assert tab.controls.verdict.text() == "Checking…"
    assert tab.angles.view.whiskers is None
    held.open()
    settle(window)
    assert tab.controls.verdict.text() != before
    assert "only 12 rows" in tab.controls.basis.text()
    open_tab(window.workspace.tabs, explore)
    assert explore.loadings.verdict.text() != "PC1 and PC2 can be read alone."
    press(window, Qt.Key_Z, CTRL)
    assert explore.loadings.verdict.text() == "PC1 and PC2 can be read alone."


@pytest.mark.usefixtures("wine")
def test_each_plot_exports_and_intervals_follow_a_flip(window, session, tab):
    visit(window)
    words = ("PC1 (36.2 %)", "Angle (°)", "Median angle (°)", "Eigenvalue", "alcohol", "PC10")
    for view, word in zip(every_plot(tab), words, strict=True):
        assert word in texts(view)
    click(tab.intervals.form.buttons[LoadingIntervals])
    pick(tab.intervals.axis, "PC2")
    before = tab.intervals.view.bars
    session.flip(1)
    settle(window)
    after = tab.intervals.view.bars
    assert after.titles == ["PC2"]
    assert after.values == pytest.approx(-before.values)
    assert after.intervals == pytest.approx(-before.intervals[::-1], abs=0.1)


@pytest.mark.usefixtures("wine")
def test_hidden_plots_do_no_work(window, session, explore, tab):
    assert [session.scheduler.latest(slot) for slot in ("stability", "outliers")] == [None, None]
    visit(window)
    assert session.scheduler.latest("sweep") is None
    click(tab.angles.form.buttons[AngleSweep])
    before = [session.scheduler.latest(slot) for slot in ("stability", "sweep")]
    open_tab(window.workspace.tabs, explore)
    session.flip(0)
    settle(window)
    assert [session.scheduler.latest(slot) for slot in ("stability", "sweep")] == before


@pytest.mark.usefixtures("wine")
def test_varimax_is_a_method_that_the_tab_declines(window, session, explore, tab):
    session.set_method("varimax")
    settle(window)
    assert any(each.startswith("RC1") for each in texts(explore.projection.view))
    assert explore.loadings.verdict.text() == ""
    visit(window)
    click(tab.use_pca)
    assert "can be read alone" in tab.controls.verdict.text()


@pytest.mark.parametrize(
    "table",
    [
        np.array([[1.5], [2.5], [4.5], [9.5]]),
        np.array([[1.5, 2.5, 7.5], [2.5, 0.5, 3.5]]),
        np.outer(np.arange(12) + 0.5, [1.0, 3.0, -5.0]),
        np.random.default_rng(0).normal(size=(6, 40)),
    ],
    ids=["one column", "two rows", "rank one", "wide"],
)
def test_small_and_odd_tables(window, explore, tab, table, capfd):
    paste(window, as_text({f"m{order}": column for order, column in enumerate(table.T)}))
    open_tab(explore.details, explore.outliers)
    assert texts(explore.outliers.view)
    visit(window)
    for kind in tab.controls.kind.buttons.values():
        click(kind)
        assert "PC1" in tab.controls.verdict.text()
    for view in every_plot(tab):
        assert any("PC1" in each for each in texts(view))
    assert "Traceback" not in capfd.readouterr().err


def test_pasted_random_walks_are_too_short_to_tell_in_both_tabs(window, tab):
    walks = np.random.default_rng(0).normal(size=(5, 400)).cumsum(axis=1)
    paste(window, as_text(dict(zip("abcde", walks, strict=True))))
    assert "too short to tell" in window.findChild(LoadingsPanel).verdict.text()
    visit(window)
    assert "too short to tell" in tab.controls.verdict.text()
    assert "10 blocks of 40 rows" in tab.controls.basis.text()
    for view in every_plot(tab):
        settle(window)
        assert not view.grab().isNull()
