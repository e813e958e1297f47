import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from engine.samples import stage_party
from gui.tabs.separate.party import party_of
from gui.tabs.separate.state import separation_of
from tests.gui.recordings import likeness, noises, save
from tests.gui.user import (
    CTRL,
    answer_file_dialog,
    cancel,
    click,
    drag,
    move,
    open_sample,
    press,
    separate,
    type_into,
)


@pytest.fixture
def party(window, ica):
    open_sample(window, "party")
    return ica.party


def test_two_to_five_voices_come_apart(window, session, party):
    click(party.kind.buttons[False])
    separate(window)
    for n_voices in (3, 4, 5, 2):
        click(party.voices.buttons[n_voices])
        click(party.microphones.buttons[n_voices])
        voices, found = session.dataset.signal.truth.images, separation_of(session).sources
        assert len(voices) == len(found) == len(party.names.text().splitlines()) == n_voices
        assert sum(cell.isVisible() for cell in party.cells.values()) == n_voices**2
        for voice in voices:
            assert max(likeness(voice, source) for source in found) > 0.995


def test_the_matrix_is_edited_randomised_and_undone(window, session, party):
    click(party.kind.buttons[False])
    type_into(party.cells[1, 0], "0")
    assert likeness(session.dataset.values[:, 1], session.dataset.signal.truth.images[1]) > 0.9999
    edited = party_of(session).mixing
    click(party.random)
    assert party.cells[1, 0].value() == party_of(session).mixing[1, 0] != 0
    press(window, Qt.Key_Z, CTRL)
    assert party.isVisible()
    assert np.array_equal(party_of(session).mixing, edited)
    assert party.cells[1, 0].value() == 0


def test_dragging_in_the_room_mixes_anew(window, session, party):
    plan, before = party.plan, session.dataset.values
    move(plan, plan.spots()[0])
    assert plan.viewport().cursor().shape() == Qt.OpenHandCursor
    drag(plan, [plan.spots()[0], QPointF(-50, 5000)])
    assert party_of(session).room.speakers_m[0] == (0.15, 0.15)
    target = plan.spots()[3] + QPointF(10, -20)
    drag(plan, [plan.spots()[3], target])
    assert (plan.spots()[3] - target).manhattanLength() < 2
    assert party_of(session).room == plan.room
    assert likeness(before[:, 0], session.dataset.values[:, 0]) < 0.9
    press(party.echo, Qt.Key_PageUp)
    assert party.echo_time.text() == f"RT60 {party_of(session).room.rt60_s:.2f} s"


def test_a_room_comes_apart_by_default(window, sidebar, party):
    assert min(each.sdr_gain_db for each in separate(window).scores) > 6
    assert "treated as a room" in sidebar.notes.warnings.text()


def test_own_clips_become_voices(window, session, party, tmp_path):
    click(party.own)
    answer_file_dialog(window, save(tmp_path / "me.wav", noises(1)[0]))
    assert party.names.text().splitlines() == ["A  me", "B  English"]
    click(party.own)
    answer_file_dialog(window, save(tmp_path / "hush.wav", np.zeros(999)))
    assert "hush.wav is silent" in window.banner.text.text()
    assert party_of(session).voices[0].name == "me"


def test_a_cancelled_change_leaves_the_controls_true(window, session, party, gate):
    gate("gui.tabs.separate.party.stage_party", stage_party)
    start = party.plan.spots()[0]
    drag(party.plan, [start, start + QPointF(0, 40)], wait=False)
    click(party.voices.buttons[4], wait=False)
    assert party.voices.value == 4
    cancel(window)
    assert party.voices.value == 2
    assert party.plan.room == party_of(session).room
