"""Getting a recording in, and separating it."""

import numpy as np
import pytest
from PySide6.QtCore import Qt

from engine.methods.pipeline import reduce
from engine.signals.separation import separate as separate_channels
from gui.tabs.separate.state import separation_of
from tests.gui.recordings import likeness, noises, save, save_mixture
from tests.gui.user import (
    CTRL,
    SHIFT,
    cancel,
    click,
    click_mute,
    drop,
    has_colour,
    open_sample,
    open_tab,
    pick,
    pixels,
    press,
    separate,
    texts,
    type_into,
    wait_until,
)


@pytest.fixture
def sources(window, tmp_path):
    drop(window, save_mixture(tmp_path / "three.wav", noises(3)))
    return noises(3)


def said(view):
    return " ".join(texts(view))


def test_a_multichannel_file_comes_apart(window, ica, sidebar, sources):
    assert len(ica.listening.channels.boxes) == 3
    assert "Press Separate" in said(ica.listening.sources)
    found = separate(window)
    assert min(map(likeness, found.sources, sources)) > 0.995
    assert "Infomax converged" in sidebar.separation.status.text()
    assert "without delays" in sidebar.notes.warnings.text()
    picture = pixels(ica.listening.sources)
    for colour in window.session.theme.groups[:3]:
        assert has_colour(picture, colour).sum() > 2000
    press(window, Qt.Key_Z, CTRL)
    assert not ica.listening.sources.lanes
    press(window, Qt.Key_Z, CTRL | SHIFT)
    assert separation_of(window.session) is found


def test_mono_files_become_channels_with_a_note(window, ica, sidebar, tmp_path):
    first, second = noises()
    drop(window, save(tmp_path / "a.wav", first), save(tmp_path / "b.wav", second[:9000], 16_000))
    assert [lane.name[0] for lane in ica.listening.channels.lanes] == ["a", "b"]
    assert "resampled" in sidebar.notes.warnings.text().lower()


@pytest.mark.parametrize(("weights", "words"), [([1], "only one channel"), ([1, 0.5], "copies")])
def test_one_channel_and_its_copies_are_explained(window, ica, tmp_path, weights, words):
    drop(window, save(tmp_path / "one.wav", np.outer(noises(1), weights)))
    assert separate(window) is None
    assert words in said(ica.listening.sources)
    assert "at least two" in said(ica.listening.sources)


def test_separating_shows_progress_and_can_be_cancelled(window, ica, sidebar, gate, sources):
    slow = gate("engine.tasks.separate.separate", separate_channels)

    def halfway(channels, options, seed, progress):
        progress(0.5)
        return slow(channels, options, seed, progress)

    gate("engine.tasks.separate.separate", halfway).open()
    separate(window, wait=False)
    wait_until(lambda: window.status.bar.isVisible() and window.status.bar.value() == 500)
    assert not sidebar.separation.separate.isEnabled()
    cancel(window)
    assert "Cancelled. Press Separate" in said(ica.listening.sources)
    slow.open()
    assert len(separate(window).sources) == 3


def test_not_converging_stands_out(window, session, sidebar, sources):
    click(sidebar.separation.form.more)
    type_into(sidebar.separation.form.controls["max_iterations"], "2")
    separate(window)
    status = sidebar.separation.status
    assert "did not converge" in status.text()
    assert has_colour(pixels(status), session.theme.warning).sum() > 50


def test_a_number_still_being_typed_counts(window, sidebar, sources):
    type_into(sidebar.separation.form.controls["sources"], "2", enter=False)
    assert len(separate(window).sources) == 2


def test_enter_frees_the_number_keys(window, app, ica, sidebar, sources):
    separate(window)
    type_into(sidebar.separation.form.controls["sources"], "2")
    press(app.focusWidget() or window, Qt.Key_1)
    assert ica.listening.transport.hearing.text() == "Source 1"


def test_a_source_that_has_gone_gives_way_to_the_mixture(window, ica, sidebar, sources):
    separate(window)
    press(window, Qt.Key_3)
    type_into(sidebar.separation.form.controls["sources"], "2")
    assert ica.listening.transport.hearing.text().startswith("The mixture")
    assert [lane.key.strip() for lane in ica.listening.channels.lanes] == ["0", "", ""]
    assert ica.listening.channels.lanes[0].heard


def test_a_new_method_separates_again_and_unmutes(window, ica, sidebar, sources):
    separate(window)
    click_mute(ica.listening.sources, 0)
    assert [lane.mute for lane in ica.listening.sources.lanes] == ["Unmute", "Mute", "Mute"]
    pick(sidebar.separation.form.controls["method"], "FastICA")
    assert sidebar.separation.status.text().startswith("FastICA")
    assert not any(lane.muted for lane in ica.listening.sources.lanes)


def test_a_recording_is_fitted_only_once_explore_is_shown(window, session, explore, view, gate):
    fit = gate("engine.tasks.reduce.reduce", reduce)
    fit.open()
    open_sample(window, "square")
    separate(window)
    assert fit.calls == 0
    open_tab(window.workspace.tabs, explore)
    assert view.isVisible()
    open_sample(window, "party")
    press(window, Qt.Key_Z, CTRL)
    assert fit.calls == 1
    open_tab(window.workspace.tabs, explore)
    assert view.isVisible()
    assert session.result.dataset.name == "Uniform square"


@pytest.mark.usefixtures("wine")
def test_a_table_is_pointed_to_explore(window, ica):
    open_tab(window.workspace.tabs, window.workspace.ica)
    assert ica.notice.isVisible()
    assert "Explore" in ica.notice.message.text()


def test_everything_fits_a_small_screen(window, ica):
    open_sample(window, "square")
    open_tab(ica.details, ica.party)
    click(ica.party.voices.buttons[5])
    separate(window)
    assert window.size().toTuple() == (1280, 720)
    assert len(ica.listening.channels.boxes) == len(ica.listening.sources.boxes) == 5
