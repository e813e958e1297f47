"""The README's three jobs, from a file on disk to files on disk. All the data is simulated."""

import csv

import numpy as np
import openpyxl
import pytest
import scipy.io
import soundfile
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from scipy.ndimage import gaussian_filter1d
from scipy.signal import fftconvolve

from engine.samples.party import built_in_voices
from gui.model.theme import PAPER
from gui.plots.export import FigureDialog
from tests.gui.recordings import likeness, save
from tests.gui.streaming import keep, start, wait_for_samples
from tests.gui.user import (
    CTRL,
    answer_file_dialog,
    click,
    drop,
    has_colour,
    open_tab,
    pick,
    press,
    separate,
    shown_dialog,
    texts,
    wait_until,
)

ELEMENTS = ("Iron", "Zinc", "Copper", "Lead", "Nickel", "Cobalt")


def choose_from_menu(window, *captions):
    """Click through the menu bar, a caption for each level."""
    menu = window.menus
    for caption in captions:
        (action,) = [each for each in menu.actions() if each.text().replace("&", "") == caption]
        assert action.isVisible() and action.isEnabled()
        QTest.mouseClick(menu, Qt.LeftButton, pos=menu.actionGeometry(action).center())
        if menu := action.menu():
            wait_until(menu.isVisible)


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save_workbook(path):
    """Returns the (90, 6) numbers, of two factors, before three of them were lost."""
    random = np.random.default_rng(0)
    sites = np.arange(90) % 3
    factors = random.normal(size=(90, 2)) + np.outer(sites, [2, 0])
    values = 20 + factors[:, [0, 0, 0, 0, 1, 1]] + random.normal(0, 0.35, (90, 6))
    cells = values.tolist()
    cells[4][0], cells[30][5], cells[61][2] = None, None, "n.d."
    book = openpyxl.Workbook()
    book.active.title = "Cores"
    for line in (["Soil survey"], [], ["Core", "Site", *ELEMENTS]):
        book.active.append(line)
    for index, line in enumerate(cells):
        book.active.append([f"C{index}", ("Hill", "Marsh", "Shore")[sites[index]], *line])
    book.create_sheet("Log").append(["Calibrated on Monday"])
    book.save(path)
    return values


def methods_of(window, app):
    choose_from_menu(window, "Edit", "Copy Methods Paragraph")
    return app.clipboard().text()


def export_biplot(window, path):
    window.workspace.explore.projection.export.menu().actions()[0].trigger()
    dialog = shown_dialog(window, FigureDialog)
    assert dialog.width_mm.value() == 85
    click(dialog.save_button, wait=False)
    answer_file_dialog(window, path)
    with Image.open(path) as figure:
        assert figure.width / figure.info["dpi"][0] * 25.4 == pytest.approx(85, abs=0.05)
        return np.array(figure.convert("RGB"), int)


def test_a_workbook_becomes_a_biplot_a_verdict_and_a_paragraph(app, new_window, tmp_path):
    values = save_workbook(tmp_path / "soil.2026.xlsx")
    window = new_window()
    workspace, explore = window.workspace, window.workspace.explore
    drop(window, tmp_path / "soil.2026.xlsx")
    marks = explore.scree.view.marks
    (parallel,) = [box for mark, box in marks.boxes.items() if "Parallel" in mark.title]
    click(explore.scree.view, parallel.center())
    click(explore.projection.overlays["arrows"])
    assert {*ELEMENTS, "Hill", "Marsh", "Shore"} <= set(texts(explore.projection.view))
    assert "stability" not in methods_of(window, app)
    assert "open the Stability tab" in window.status.message.text()
    open_tab(workspace.tabs, workspace.stability)
    verdict = workspace.stability.content.controls.verdict.text()
    assert "K = 2 is a stable choice" in verdict
    open_tab(workspace.tabs, explore)

    figure = export_biplot(window, tmp_path / "biplot.png")
    assert all(has_colour(figure, colour).sum() > 5000 for colour in PAPER.groups[:3])
    choose_from_menu(window, "File", "Export as CSV", "Scores…")
    assert answer_file_dialog(window, tmp_path / "scores 1.2") == "soil.2026_scores.csv"
    rows = read_rows(tmp_path / "scores 1.2.csv")
    assert [row["Core"] for row in rows] == [f"C{index}" for index in range(90)]
    left, sizes, _ = np.linalg.svd((values - values.mean(0)) / values.std(0, ddof=1), False)
    for name, expected in zip(("PC1", "PC2"), (left * sizes).T, strict=False):
        found = np.array([float(row[name]) for row in rows])
        assert likeness(found, expected) > 0.999
        assert found.std() == pytest.approx(expected.std(), rel=0.01)
    paragraph = methods_of(window, app)
    for fact in ("sheet “Cores”", "“n.d.”", "3 gaps", "K = 2", "parallel analysis", verdict):
        assert fact in paragraph

    press(window, Qt.Key_S, CTRL)
    assert answer_file_dialog(window, tmp_path / "soil") == "soil.2026.eigenlens"
    assert window.close()
    (tmp_path / "soil.2026.xlsx").unlink()
    window = new_window()
    drop(window, tmp_path / "soil.eigenlens")
    assert methods_of(window, app) == paragraph
    assert np.array_equal(export_biplot(window, tmp_path / "again.png"), figure)
    assert not window.project_controller.unsaved


def save_spikes(path):
    """Returns (24 trials, 20 units, 600 ms) spikes. Two conditions circle in opposite senses."""
    random = np.random.default_rng(0)
    phases = np.outer(np.resize([1, -1], 24), np.linspace(0, 2 * np.pi, 600))
    rates_hz = 45 + 40 * np.cos(phases[:, None] - random.uniform(0, 2 * np.pi, (20, 1)))
    spikes = (random.random(rates_hz.shape) < rates_hz / 1000).astype(np.uint8)
    trials = [(each, ("left", "right")[index % 2]) for index, each in enumerate(spikes)]
    scipy.io.savemat(path, {"D": np.array(trials, [("data", "O"), ("condition", "O")])})
    return spikes


def test_spikes_become_a_film_and_latents_and_are_replayed_live(window, session, tmp_path):
    roots = np.sqrt(save_spikes(tmp_path / "reach.mat").reshape(24, 20, 30, 20).sum(-1))
    smooth = gaussian_filter1d(roots, 2, mode="constant")
    smooth /= gaussian_filter1d(np.ones(30), 2, mode="constant")
    binned = smooth.transpose(0, 2, 1).reshape(-1, 20)
    left, sizes, _ = np.linalg.svd(binned - binned.mean(0), False)

    drop(window, tmp_path / "reach.mat")
    player = window.workspace.trajectories.content.space.player
    press(window, Qt.Key_Space)
    wait_until(lambda: session.playhead.seconds > 0.05)
    click(player.stop)
    pick(player.speeds, "1×")
    choose_from_menu(window, "File", "Export Trajectories", "Film as GIF…")
    answer_file_dialog(window, tmp_path / "film")
    with Image.open(tmp_path / "film.gif") as film:
        frames, length_ms = [], 0
        for index in range(film.n_frames):
            film.seek(index)
            frames.append(np.array(film.convert("RGB"), int))
            length_ms += film.info["duration"]
    assert length_ms == pytest.approx(580 + 1000, abs=40)
    for colour in session.theme.groups[:2]:
        early, late = (np.argwhere(has_colour(frames[at], colour)).mean(0) for at in (3, 10))
        assert np.linalg.norm(late - early) > 50

    choose_from_menu(window, "File", "Export Trajectories", "Latents as CSV…")
    answer_file_dialog(window, tmp_path / "latents")
    rows = read_rows(tmp_path / "latents.csv")
    assert [row["condition"] for row in rows[::30]] == ["left", "right"] * 12
    assert [float(row["time_s"]) for row in rows[:30]] == pytest.approx(np.arange(0.01, 0.6, 0.02))
    for name, expected in zip(("PC1", "PC2"), (left * sizes).T, strict=False):
        found = np.array([float(row[name]) for row in rows])
        assert found * np.sign(found @ expected) == pytest.approx(expected, abs=0.01)

    open_tab(window.workspace.tabs, window.workspace.live)
    live = window.workspace.live.content
    start(live)
    wait_for_samples(live, 40)
    capture = keep(live)
    assert capture.signal.rate_hz == pytest.approx(50)
    assert capture.values[:40] == pytest.approx(binned[:40], abs=0.005)


def save_meeting(path):
    """Returns each of two voices as the first of two microphones hears it, (2, n_frames)."""
    random = np.random.default_rng(0)
    echoes = 0.03 * random.normal(size=(2, 2, 800)) * np.exp(-np.arange(800) / 160)
    echoes[[0, 0, 1, 1], [0, 1, 0, 1], [0, 6, 6, 0]] = 1, 0.8, 0.8, 1
    voices = np.array([each.samples / each.samples.std() for each in built_in_voices()[:2]])
    heard = 0.03 * fftconvolve(voices[:, None], echoes, axes=-1)
    save(path, heard.sum(axis=0).T, 16_000)
    return heard[:, 0]


def best_match(piece, track):
    """How alike `piece` is to the stretch of `track` that it fits best."""
    frame = np.abs(fftconvolve(track, piece[::-1], "valid")).argmax()
    return likeness(piece, track[frame : frame + len(piece)])


def test_a_room_recording_becomes_a_file_for_each_speaker(window, sound_server, tmp_path):
    voices = save_meeting(tmp_path / "meeting.wav")
    drop(window, tmp_path / "meeting.wav")
    separate(window)
    press(window, Qt.Key_Space)
    listened = []
    for key in (Qt.Key_1, Qt.Key_2):
        with sound_server.capture(rate_hz=16_000) as capture:
            press(window, key)
            wait_until(lambda: len(capture.sound) > 24_000)
            listened.append(capture.sound[-12_000:])
    press(window, Qt.Key_Space)

    choose_from_menu(window, "File", "Export Sources", "One File for Each Source…")
    answer_file_dialog(window, tmp_path)
    assert "source_1.wav, source_2.wav" in window.status.message.text()
    speakers = []
    for order, piece in enumerate(listened, 1):
        saved, rate_hz = soundfile.read(tmp_path / "meeting_sources" / f"source_{order}.wav")
        assert (rate_hz, len(saved)) == (16_000, voices.shape[1])
        speakers.append(np.argmax([likeness(saved, voice) for voice in voices]))
        voice = voices[speakers[-1]]
        assert 10 * np.log10(voice.var() / (saved - voice).var()) > 15
        assert best_match(piece, saved) > 0.9
    assert sorted(speakers) == [0, 1]
