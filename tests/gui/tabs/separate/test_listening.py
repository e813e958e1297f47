"""The lanes of sound and of EEG, and what they export."""

import edfio
import numpy as np
import pytest
import soundfile
from PySide6.QtCore import QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QImage, QWheelEvent

from engine.readers import read
from gui.plots.export import FORMATS, FigureDialog, FigureSize, save_figure
from gui.tabs.separate.lanes import visible_span
from tests import stand_ins
from tests.engine.rebuilding import rebuilt
from tests.gui.recordings import likeness, noises, save_mixture
from tests.gui.user import (
    NO_BUTTON,
    PLAIN,
    RIGHT,
    answer,
    answer_file_dialog,
    click,
    click_mute,
    drag,
    drop,
    has_colour,
    hover,
    open_sample,
    pixels,
    separate,
    settle,
    shown_dialog,
    texts,
)

LOUD = 5 * noises()


@pytest.fixture
def listening(window, ica, tmp_path):
    drop(window, save_mixture(tmp_path / "loud.wav", LOUD))
    return ica.listening


def export(window, action, path):
    assert action.isEnabled()
    action.trigger()
    return answer_file_dialog(window, path)


def test_sources_and_matrices_go_unclipped_into_a_new_folder(window, listening, tmp_path):
    assert not listening.export_all.isEnabled()
    assert not listening.export_figures[1].isEnabled()
    separate(window)
    export(window, listening.export_all, tmp_path)
    click_mute(listening.sources, 0)
    export(window, listening.export_all, tmp_path)
    first, second = tmp_path / "loud_sources", tmp_path / "loud_sources_2"
    names = {"source_1.wav", "source_2.wav", "mixing.csv", "unmixing.csv", "notes.txt"}
    assert {each.name for each in first.glob("[!.]*")} == names
    assert {each.name for each in second.glob("[!.]*")} == names | {"cleaned.wav"}
    for order, source in enumerate(LOUD, 1):
        saved, _ = soundfile.read(first / f"source_{order}.wav")
        assert likeness(saved, source) > 0.999
        assert np.abs(saved).max() <= 1
    mixing, unmixing = (read(first / name).values for name in ("mixing.csv", "unmixing.csv"))
    assert unmixing @ mixing == pytest.approx(np.eye(2), abs=1e-4)
    for folder in first, second:
        assert np.abs(rebuilt(folder) - window.session.dataset.raw.values).max() < 1e-5


def test_exported_sources_times_mixing_is_the_eeg(window, ica, tmp_path):
    random = np.random.default_rng(0)
    traces = 20 * random.laplace(size=(4000, 3)) @ random.normal(size=(3, 3)) + [500, -80, 0]
    signals = [edfio.EdfSignal(each, 200, label=f"C{at}") for at, each in enumerate(traces.T)]
    edfio.Edf(signals).write(tmp_path / "eeg.edf")
    drop(window, tmp_path / "eeg.edf")
    separate(window)
    click_mute(ica.listening.sources, 0)
    export(window, ica.listening.export_all, tmp_path)
    assert np.abs(rebuilt(tmp_path / "eeg_sources") - traces).max() < 0.02  # EDF has 16 bits


def test_the_cleaned_and_the_original_recording(window, session, listening, tmp_path):
    separate(window)
    assert not listening.export_cleaned.isEnabled()
    click_mute(listening.sources, 0)
    assert export(window, listening.export_cleaned, tmp_path / "rest") == "loud_cleaned.wav"
    export(window, listening.export_original, tmp_path / "all")
    for channel in soundfile.read(tmp_path / "rest.wav")[0].T:
        assert likeness(channel, LOUD[1]) > 0.999
    saved, _ = soundfile.read(tmp_path / "all.wav")
    assert likeness(saved.ravel(), session.dataset.raw.values.ravel()) > 0.99999


@pytest.mark.parametrize("typed", ["loud", "loud.wav"])
def test_replacing_a_file_is_asked_about(window, listening, tmp_path, typed):
    before, questions = (tmp_path / "loud.wav").read_bytes(), []

    def decline():
        questions.append(answer(window, "No" if "." in typed else "Choose Another Name"))

    listening.export_original.trigger()
    QTimer.singleShot(0, window, decline)
    answer_file_dialog(window, tmp_path / typed)
    assert "already exists" in questions[0]
    assert (tmp_path / "loud.wav").read_bytes() == before


def test_the_wheel_zooms_and_the_right_button_pans(app, session, listening):
    lanes = listening.channels
    middle = lanes.area.center()
    turn = QWheelEvent(
        middle, middle, QPoint(), QPoint(0, 600), NO_BUTTON, PLAIN, Qt.NoScrollPhase, False
    )
    app.sendEvent(lanes.viewport(), turn)
    assert visible_span(session) == pytest.approx((0.35, 0.65), abs=0.01)
    drag(lanes, [middle, middle + QPointF(5000, 0)], RIGHT)
    assert visible_span(session) == pytest.approx((0, 0.3), abs=0.01)
    for form, spectrum in (("waves", False), ("spectra", True), ("both", True)):
        click(listening.form.buttons[form])
        assert any("kHz" in text for text in texts(lanes)) == spectrum


def test_every_plot_exports_as_a_figure(window, ica, tmp_path):
    open_sample(window, "square")
    separate(window)
    click_mute(ica.listening.sources, 1)
    window.menus.named["Dark"].trigger()
    for plot, words in (
        (ica.listening.channels, "orange: before"),
        (ica.listening.sources, "removed"),
        (ica.scatter.view, "Whitened"),
        (ica.matrices.view, "Source 2"),
    ):
        for kind in FORMATS:
            save_figure(plot, FigureSize(85, 70, 150), tmp_path / f"plot.{kind}", kind)
        settle(window)
        assert (
            0.1 < has_colour(pixels(QImage(str(tmp_path / "plot.png"))), "white", 0).mean() < 0.95
        )
        assert words in (tmp_path / "plot.svg").read_text()
        assert (tmp_path / "plot.pdf").read_bytes().startswith(b"%PDF")
    ica.listening.export_figures[1].trigger()
    assert shown_dialog(window, FigureDialog).windowTitle() == "Export sources"


def assert_the_blinks_go(window, session, ica, path, tmp_path):
    drop(window, path)
    listening = ica.listening
    assert not listening.transport.isVisible()
    assert listening.key.text().startswith("20.0 of 125.0 s")
    separation = separate(window)
    names = separation.channels.names
    forehead, back = (names.index(name) for name in ("Fp1.", "Oz.."))
    assert "Fp" in hover(listening.sources, listening.sources.boxes[0].topLeft() + QPointF(9, 9))
    listening.channels.scroll_bar.setValue(forehead)
    # A few blinks are split between the two sources that are strongest on the forehead.
    for eyes in np.argsort(-np.abs(separation.model.mixing[forehead, :6]))[:2]:
        click_mute(listening.sources, eyes)
    assert {"Fp1.", "orange: before"} <= set(texts(listening.channels))
    assert (
        export(window, listening.export_cleaned, tmp_path / "clean")
        == f"{path.stem.lower()}_cleaned.edf"
    )
    before, after = session.dataset.raw.values, read(tmp_path / "clean.edf").values
    lane = listening.channels.lanes[forehead]
    assert np.array_equal(lane.before.samples, before[:, forehead])
    assert lane.trace.samples == pytest.approx(after[:, forehead], abs=1)

    def rises(values):
        """Over a tenth of a second, which is how fast a lid closes."""
        return values[16:, forehead] - values[:-16, forehead]

    assert (rises(before) > 300).sum() > 50
    assert (rises(after) > 300).sum() == 0
    assert likeness(before[:, back], after[:, back]) > 0.95


def test_simulated_blinks_go(window, session, ica, tmp_path):
    assert_the_blinks_go(window, session, ica, stand_ins.blinking_eeg(tmp_path), tmp_path)


def test_the_blinks_go(window, session, ica, shared, tmp_path):
    assert_the_blinks_go(window, session, ica, shared / "signals" / "S001R03.edf", tmp_path)
