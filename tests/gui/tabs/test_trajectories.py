"""The Trajectories tab, driven as a user would, mostly on the simulated reach."""

import csv
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageSequence
from PySide6.QtCore import QPointF, Qt

from engine.trials.conversion import raster
from gui.model.theme import DARK, LIGHT
from gui.plots.export import FigureDialog
from gui.tabs.trajectories.details import LatentSettings
from gui.tabs.trajectories.state import cross_validating, fitting_latents, selected_trials
from tests import stand_ins
from tests.gui.user import (
    answer_file_dialog,
    as_text,
    click,
    drag,
    drop,
    has_colour,
    hover,
    open_sample,
    open_tab,
    paste,
    pick,
    pixels,
    press,
    settle,
    shown_dialog,
    texts,
    type_into,
    wait_until,
)


@pytest.fixture
def tab(window):
    open_sample(window, "reaching")
    return window.workspace.trajectories.content


def latents(window):
    return fitting_latents(window.session).ready


def settings(window):
    return window.findChild(LatentSettings).form.controls


def press_button(widget):
    click(widget, widget.rect().center())


def click_a_trial(view):
    """Click the bin that lies furthest to the right. Returns the trial that it belongs to."""
    values = view.picture.shown.values
    x, y, _ = view.lens.project(values.reshape(3, -1))
    furthest = np.nanargmax(x)
    place = QPointF(x[furthest], y[furthest])
    click(view, place)
    return int(view.picture.indices[furthest // values.shape[2]]), place


def test_the_sample_opens_with_axes_conditions_and_events_named(window, tab):
    assert tab.space.isVisible()
    words = texts(tab.space.view)
    assert {"0°", "315°", "target", "go", "movement"} <= set(words)
    assert {latents(window).label(index) for index in range(3)} <= set(words)
    assert {"PC1", "PC3", "Time (s)"} <= set(texts(tab.time.latents))
    assert {"Spikes", "unit 1", "unit 50"} <= set(texts(tab.time.raster))


def test_play_moves_the_heads_and_pause_holds_them(session, tab):
    player, view = tab.space.player, tab.space.view
    start_s, still = view.picture.paths.span_s[0], pixels(view)
    press_button(player.play)
    wait_until(lambda: session.playhead.seconds > start_s + 0.03)
    assert player.position.value() > 0
    press(view, Qt.Key_Space)
    assert not player.playing
    held_s = session.playhead.seconds
    camera = view.camera
    drag(view, [QPointF(200, 200), QPointF(230, 200), QPointF(260, 210)])
    assert view.camera != camera
    assert session.playhead.seconds == held_s
    view.reset_view()
    press_button(player.stop)
    assert player.position.value() == 0
    wait_until(lambda: np.array_equal(pixels(view), still))


def test_playing_loops_or_ends(session, tab):
    player, stop_s = tab.space.player, tab.space.view.picture.paths.span_s[1]
    pick(player.speeds, "10×")
    seen = []
    session.playhead.moved.connect(lambda: seen.append(session.playhead.seconds))
    press_button(player.play)
    wait_until(lambda: (np.diff(seen) < 0).any())
    press_button(player.loop)
    wait_until(lambda: not player.playing)
    assert session.playhead.seconds == stop_s


def test_the_slider_and_the_plots_share_the_playhead(window, session, tab):
    slider, span_s = tab.space.player.position, tab.space.view.picture.paths.span_s
    press(slider, Qt.Key_End)
    assert session.playhead.seconds == span_s[1]
    plot = tab.time.latents
    drag(plot, [QPointF(plot.area.left() + 5, 50), QPointF(float(plot.x_at(0.0)), 50)])
    assert session.playhead.seconds == pytest.approx(0, abs=0.01)
    assert slider.value() == pytest.approx(np.interp(0, span_s, (0, 1000)), abs=6)
    for each in (plot, tab.time.raster):
        x = round(float(each.x_at(session.playhead.seconds)))
        line = has_colour(pixels(each), session.theme.text, 90)[:, x - 1 : x + 2].any(axis=1)
        assert line.sum() >= each.area.height() - 2
    open_sample(window, "reaching")
    assert slider.value() == 0


def test_a_click_on_a_trial_shows_its_spikes(session, tab):
    trial, place = click_a_trial(tab.space.view)
    assert selected_trials(session).tolist() == [trial]
    assert tab.time.name.text().startswith(f"Trial {trial + 1} ·")
    assert hover(tab.space.view, place) == tab.time.name.text()
    plot = tab.time.raster
    ink = pixels(plot).max(axis=-1) < 190

    def share_drawn(which):
        times_s, units = raster(session.dataset, which)[:2]
        x, y = plot.x_at(times_s), plot.area.top() + (units + 0.4) * plot.area.height() / 50
        inside = (x > plot.area.left() + 1) & (x < plot.area.right() - 1)
        return ink[y[inside].astype(int), x[inside].astype(int)].mean()

    assert share_drawn(trial) > 0.95
    assert share_drawn(trial - 1) < 0.7
    press_button(tab.time.previous)
    assert selected_trials(session).tolist() == [(trial - 1) % 160]


@pytest.mark.parametrize("theme", [LIGHT, DARK], ids=["light", "dark"])
def test_the_selected_trial_stands_out(session, tab, theme):
    session.set_theme(theme)
    settle(tab)
    view = tab.space.view

    def ink(colours):
        box = view.lens.rect.toRect()
        picture = pixels(view)[box.top() : box.bottom(), box.left() : box.right()]
        return sum(has_colour(picture, each, 15).sum() for each in colours)

    plain, coloured = ink([theme.text]), ink(theme.groups[:8])
    click_a_trial(view)
    assert ink([theme.text]) > plain + 200
    assert ink(theme.groups[:8]) < coloured / 3


def test_the_legend_hides_a_condition_and_epochs_recolour(tab):
    view = tab.space.view
    click(view, next(iter(view.legend.values())).center())
    assert len(view.picture.indices) == 140
    press_button(tab.space.colour.buttons[True])
    assert {"Before target", "After go"} <= set(texts(view))
    press_button(tab.space.space.buttons[False])
    assert not tab.space.pickers[2].isVisible()
    pick(tab.space.pickers[0], "PC3")
    assert view.picture.components[0] == 2


@pytest.mark.parametrize(
    ("method", "first"),
    [("PCA", "PC1"), ("PCA of means", "PC1"), ("Factor analysis", "F1"), ("GPFA", "GP1")],
)
def test_each_method_refits_without_a_flip_when_a_trial_is_excluded(window, tab, method, first):
    type_into(settings(window)["k"], "3")
    pick(settings(window)["method"], method)
    before = latents(window)
    assert (before.title, tab.space.pickers[0].currentText()) == (method, first)
    trial, _ = click_a_trial(tab.space.view)
    press_button(tab.time.exclude)
    after = latents(window)
    assert np.setdiff1d(before.kept, after.kept).tolist() == [trial]
    assert trial not in tab.space.view.picture.indices
    assert ((before.axes * after.axes).sum(axis=0) > 0.9).all()


def test_a_second_click_restores_the_trial_just_excluded(window, tab):
    trial, _ = click_a_trial(tab.space.view)
    press_button(tab.time.exclude)
    assert tab.time.name.text().startswith(f"Trial {trial + 1} ·")
    assert tab.time.name.text().endswith("(excluded)")
    assert tab.time.exclude.text() == "Restore"
    press_button(tab.time.exclude)
    assert len(latents(window).kept) == 160


def test_cross_validation_offers_its_answer(window, session, tab):
    type_into(settings(window)["k"], "1")
    assert len(latents(window).names) == 1
    open_tab(tab.details, tab.dimension)
    best = cross_validating(session).ready.best
    assert best > 1
    assert tab.dimension.adopt.text() == f"Use {best} latents"
    assert "Share of variance predicted" in texts(tab.dimension.view)
    press_button(tab.dimension.adopt)
    assert len(latents(window).names) == settings(window)["k"].value() == best


def test_rebinning_keeps_exclusions_and_the_last_can_be_undone(window, session, tab):
    trial, _ = click_a_trial(tab.space.view)
    press(tab.space.view, Qt.Key_Delete)
    open_tab(tab.details, tab.binning)
    type_into(tab.binning.form.controls["bin_ms"], "50")
    assert np.diff(tab.space.view.picture.paths.times_s) == pytest.approx(0.05)
    assert np.setdiff1d(np.arange(160), latents(window).kept).tolist() == [trial]
    pick(tab.binning.form.controls["align"], "target")
    assert session.dataset.trials.events["target"] == pytest.approx(0)
    press(window, Qt.Key_Z, Qt.ControlModifier)
    open_tab(tab.details, tab.binning)
    assert tab.binning.form.controls["align"].currentText() == "movement"
    assert session.dataset.trials.events["movement"] == pytest.approx(0)


def test_arrow_keys_keep_stepping_a_setting(session, tab):
    open_tab(tab.details, tab.binning)
    box = tab.binning.form.controls["bin_ms"]
    box.setFocus()
    for _ in range(2):
        press(box, Qt.Key_Up)
    assert box.hasFocus()
    assert session.dataset.trials.bin_s == pytest.approx(0.022)


def test_a_table_is_read_as_trials(window):
    trial, step = np.divmod(np.arange(6 * 30), 30)
    angle, noise = step / 30 * 2 * np.pi, np.random.default_rng(0).normal(0, 0.01, (3, 180))
    hip, knee, ankle = (
        np.array([np.sin(angle), np.cos(angle), np.sin(angle) + np.cos(angle)]) + noise
    )
    gait = np.where(trial % 2, "run", "walk")
    paste(
        window,
        as_text(
            {
                "trial": trial + 1,
                "time_s": step / 50,
                "gait": gait,
                "hip": hip,
                "knee": knee,
                "ankle": ankle,
            }
        ),
    )
    open_tab(window.workspace.tabs, window.workspace.trajectories)
    tab = window.workspace.trajectories.content
    press_button(tab.convert)
    assert tab.binning.isVisible()
    assert len(latents(window).kept) == 6
    assert latents(window).unit_names == ("hip", "knee", "ankle")
    assert latents(window).explained_variance_ratio[:2].sum() > 0.99
    assert {"run", "walk"} <= set(texts(tab.space.view))
    open_tab(tab.details, tab.time)
    assert {"z-scores", "hip", "ankle"} <= set(texts(tab.time.raster))


def assert_opens_as_trajectories(window, path, n_trials, lower_plot):
    drop(window, path)
    tab = window.workspace.trajectories.content
    assert len(tab.space.view.picture.indices) == n_trials
    assert lower_plot in texts(tab.time.raster)


@pytest.mark.parametrize(
    ("simulate", "n_trials", "lower_plot"),
    [
        (stand_ins.tensor_mat, 10, "z-scores"),
        (stand_ins.spikes_mat, 40, "Spikes"),
        (stand_ins.spikes_nwb, 40, "Spikes"),
        (stand_ins.unbroken_nwb, 1, "Spikes"),
    ],
)
def test_files_open_as_trajectories(window, tmp_path, simulate, n_trials, lower_plot):
    assert_opens_as_trajectories(window, simulate(tmp_path), n_trials, lower_plot)


@pytest.mark.parametrize(
    ("name", "n_trials", "lower_plot"),
    [
        ("A8604-211122.nwb", 1, "z-scores"),
        ("churchland_tensor.mat", 10, "z-scores"),
        ("ex2_rawspiketrains.mat", 112, "Spikes"),
        ("ex2_singletrialtrajs.mat", 30, "z-scores"),
        ("ex3_psths.mat", 2, "z-scores"),
        ("sub-anm372904_ses-20170619.nwb", 254, "Spikes"),
    ],
)
def test_real_recordings_open_as_trajectories(window, shared, name, n_trials, lower_plot):
    assert_opens_as_trajectories(window, shared / "neural" / name, n_trials, lower_plot)


def test_latents_export_as_csv(window, session, tab, tmp_path):
    tab.space.export_latents.trigger()
    assert answer_file_dialog(window, tmp_path / "l.csv") == "reaching_latents.csv"
    with (tmp_path / "l.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["trial", "condition", "time_s", *latents(window).names]
    assert (rows[0][0], rows[-1][0]) == ("1", "160")
    numbers = np.array([each[2:] for each in rows], float)
    assert numbers[:, 0] == pytest.approx(session.dataset.trials.times_s)
    assert np.allclose(numbers[:, 1:], latents(window).values, atol=1e-5)


def test_the_figure_exports_as_vectors(window, tab, tmp_path):
    tab.space.export.menu().actions()[0].trigger()
    dialog = shown_dialog(window, FigureDialog)
    click(dialog.format.buttons["svg"], wait=False)
    click(dialog.save_button, wait=False)
    answer_file_dialog(window, tmp_path / "f.svg")
    drawing = ElementTree.parse(tmp_path / "f.svg")
    assert drawing.find(".//{*}image") is None
    assert {"315°", "go"} <= {each.text.strip() for each in drawing.findall(".//{*}text")}
    points = sum(each.get("d").count("L") for each in drawing.findall(".//{*}path"))
    assert points > 0.9 * window.session.dataset.n_rows


def read_gif(path):
    with Image.open(path) as film:
        frames = []
        for each in ImageSequence.Iterator(film):  # equal frames are stored once, for longer
            frames += [np.array(each.convert("RGB"))] * (each.info["duration"] // 40)
        return frames


def read_mp4(path):
    import av

    with av.open(str(path)) as film:
        return [each.to_ndarray(format="rgb24") for each in film.decode(video=0)]


@pytest.mark.parametrize(("suffix", "read"), [("gif", read_gif), ("mp4", read_mp4)])
def test_a_film_reads_back_at_the_chosen_speed(window, tab, tmp_path, suffix, read):
    if suffix == "mp4":
        pytest.importorskip("av")
    pick(tab.space.player.speeds, "2×")
    getattr(tab.space, f"export_{suffix}").trigger()
    answer_file_dialog(window, tmp_path / f"film.{suffix}")
    frames = np.array(read(tmp_path / f"film.{suffix}"), np.int16)
    n_frames = round(np.ptp(tab.space.view.picture.paths.span_s) / 2 * 25)
    assert frames.shape == (n_frames + 25, 720, 960, 3)
    assert (np.abs(frames[n_frames - 1] - frames[0]).max(axis=-1) > 60).sum() > 1000
    for colour in LIGHT.groups[:8]:
        assert has_colour(frames[n_frames - 1], colour).sum() > 50
        assert has_colour(frames[-1], colour).sum() > 200
