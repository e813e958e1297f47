import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QMessageBox

from engine.analysis.stability import Perturbation
from engine.data.dataset import Role
from engine.project.archive import read_project
from gui.shell.projects.contents import take_project
from gui.tabs.separate.state import separation_of, toggle_mute
from gui.tabs.stability.state import StabilityLook, probing
from gui.tabs.trajectories.state import (
    bin_again,
    fitting_latents,
    scrub,
    select_trials,
    set_latent_option,
)
from tests.gui.user import (
    CTRL,
    SAMPLE_FILES,
    answer,
    answer_file_dialog,
    click,
    drag,
    drop,
    open_sample,
    open_tab,
    pick,
    pixels,
    press,
    save_project,
    separate,
    settle,
    wait_until,
)
from tests.same import assert_same


@pytest.fixture
def path(tmp_path):
    return tmp_path / "work.eigenlens"


@pytest.fixture
def reopened(window, new_window, path, monkeypatch):
    """Saves, and opens the project in a window in which no fit can be worked out again."""

    def reopen():
        save_project(window, path)
        for fit in (
            "engine.tasks.reduce.reduce",
            "engine.tasks.separate.separate",
            "engine.tasks.trajectories.fit_latents",
        ):
            monkeypatch.setattr(fit, lambda *_, **__: pytest.fail("It was fitted again."))
        other = new_window()
        drop(other, path)
        before, after = (take_project(each.session, each) for each in (window, other))
        assert_same(after, before, but=("backing", "change", "views"))
        assert_same({key: after.views[key] for key in before.views}, before.views)
        assert other.windowTitle() == "work.eigenlens – Eigenlens"
        return other

    return reopen


def is_asking(window):
    return any(each.isVisible() for each in window.findChildren(QMessageBox))


def exclude(session, rows):
    session.select(np.array(rows))
    session.exclude_selected()


def test_a_table_comes_back_with_the_same_picture(window, session, explore, view, reopened):
    open_sample(window, "penguins")
    session.set_role([2], Role.IGNORED)
    exclude(session, [7, 9])
    session.flip(1)
    session.set_k(3)
    session.show(three_d=True, ellipses=True, arrows=True, hidden=frozenset({1}))
    settle(window)
    session.select(np.arange(20, 40))
    open_tab(explore.details, explore.outliers)
    wait_until(lambda: view.camera.lift == 1)
    drag(view, [QPointF(200, 200), QPointF(260, 180)])
    view.aim(view.camera.zoomed(1.3, 0.2, 0.1))
    again = reopened().workspace.explore
    wait_until(lambda: again.projection.view.camera == view.camera)
    assert again.details.currentWidget() is again.outliers
    assert np.array_equal(pixels(again.projection.view), pixels(view))


def test_a_transposed_table_can_be_turned_back(window, session, wine, sidebar, reopened):
    click(sidebar.transposed)
    other = reopened()
    assert other.session.document.upright.dataset.n_rows == 178
    assert other.session.document.upright.backing is other.session.document.backing


def test_stability_is_worked_out_again_to_the_same_angles(window, session, wine, reopened):
    session.show(StabilityLook, perturbation=Perturbation("noise", size=0.1))
    open_tab(window.workspace.tabs, window.workspace.stability)
    other = reopened()
    assert other.workspace.stability.isVisible()
    wait_until(lambda: probing(other.session).ready)
    before, after = (probing(each).ready.stability for each in (session, other.session))
    assert np.array_equal(after.axis_angles_deg, before.axis_angles_deg)


def test_a_separation_comes_back(window, session, ica, reopened):
    open_sample(window, "party")
    separate(window)
    toggle_mute(session, 1)
    open_tab(ica.details, ica.scores)
    other = reopened()
    assert_same(separation_of(other.session), separation_of(session))
    assert other.workspace.ica.content.scores.isVisible()


def test_trajectories_come_back(window, session, reopened):
    open_sample(window, "reaching")
    bin_again(session, bin_ms=40)
    settle(window)
    set_latent_option(session, "method", "fa")
    select_trials(session, np.array([3]))
    session.exclude_selected()
    settle(window)
    scrub(session, 0.4)
    pick(window.workspace.trajectories.content.space.player.speeds, "2×")
    other = reopened()
    assert fitting_latents(other.session).ready.method == "fa"
    assert other.workspace.trajectories.content.space.player.speed == 2


def test_views_that_were_never_in_sight_survive_a_second_save(window, explore, wine, reopened):
    open_tab(explore.details, explore.rows)
    open_tab(window.workspace.tabs, window.workspace.data)
    other = reopened()
    assert take_project(other.session, other).views["explore.page"] == "rows"


def test_closing_asks_only_once_there_is_work(window, session, wine, path):
    session.show(three_d=True)
    assert not window.project_controller.unsaved
    session.set_k(2)
    assert window.windowTitle() == "wine.csv • – Eigenlens"
    assert not window.close()
    assert answer(window, "Cancel") == "Save your work on wine.csv before closing?"
    assert window.isVisible()
    window.close()
    answer(window, "Save")
    assert answer_file_dialog(window, path) == "wine.eigenlens"
    assert path.exists() and not window.isVisible()


def test_a_failed_save_keeps_the_window_open(window, session, wine, path):
    save_project(window, path)
    session.set_k(2)
    path.unlink()
    path.mkdir()
    window.close()
    answer(window, "Save")
    settle(window)
    assert window.isVisible() and window.project_controller.unsaved
    assert "Cannot write" in window.banner.text.text()


def test_saving_again_needs_no_name_but_other_data_does(window, session, wine, path):
    save_project(window, path)
    first = path.read_bytes()
    session.show(ellipses=True)
    assert window.project_controller.unsaved
    press(window, Qt.Key_S, CTRL)
    second = path.read_bytes()
    assert second != first and not window.project_controller.unsaved
    drop(window, SAMPLE_FILES / "iris.csv")
    save_project(window, path.with_stem("iris"))
    assert path.read_bytes() == second


def test_another_file_asks_about_rows_picked_by_hand_but_not_about_k(window, session, wine):
    session.set_k(2)
    drop(window, SAMPLE_FILES / "iris.csv", asked=lambda _: None)
    assert session.dataset.name == "iris.csv"
    exclude(session, [1])
    drop(window, SAMPLE_FILES / "wine.csv", asked=lambda _: answer(window, "Cancel"))
    assert session.dataset.name == "iris.csv" and not is_asking(window)


def test_a_damaged_project_leaves_the_open_data(window, session, wine, path):
    path.write_bytes(b"PK")
    drop(window, path)
    assert "Cannot open work.eigenlens: it is damaged" in window.banner.text.text()
    assert session.dataset.name == "wine.csv"


@pytest.fixture
def overtaken(window, session, wine, new_window, path):
    """Another window saves K = 4 in the project, and then this one tries to save K = 2."""
    save_project(window, path)
    other = new_window()
    drop(other, path)
    for each, k in ((other, 4), (window, 2)):
        each.session.set_k(k)
        each.project_controller.save()
        settle(each)
    return other


def k_in(path):
    return read_project(path).recipe.k


def test_two_windows_can_keep_both_saves(window, overtaken, path):
    path.with_stem("work 2").write_text("taken")
    assert "changed by another window" in answer(window, "Keep Both")
    settle(window)
    assert (k_in(path), k_in(path.with_stem("work 3"))) == (4, 2)
    assert window.windowTitle() == "work 3.eigenlens – Eigenlens"
    assert len(list(path.parent.iterdir())) == 3


def test_another_save_is_replaced_only_when_told(window, overtaken, path):
    answer(window, "Cancel")
    assert k_in(path) == 4 and window.project_controller.unsaved
    window.close()
    answer(window, "Save")
    settle(window)
    answer(window, "Replace")
    settle(window)
    assert k_in(path) == 2 and not window.isVisible()
    overtaken.project_controller.save()
    settle(overtaken)
    assert is_asking(overtaken) and k_in(path) == 2


def test_of_two_saves_at_once_one_asks(window, session, wine, new_window, path):
    save_project(window, path)
    windows = {2: window, 4: new_window()}
    drop(windows[4], path)
    for k, each in windows.items():
        each.session.set_k(k)
        each.project_controller.save()
    for each in windows.values():
        settle(each)
    assert [k for k, each in windows.items() if not is_asking(each)] == [k_in(path)]


def test_a_window_is_not_asked_about_its_own_saves(window, session, wine, path):
    save_project(window, path)
    path.touch()
    for k in (2, 3, 4):
        session.set_k(k)
        window.project_controller.save()
    settle(window)
    assert not is_asking(window) and k_in(path) == 4
