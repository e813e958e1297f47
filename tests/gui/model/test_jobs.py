import threading
from types import SimpleNamespace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from engine.data.recipe import Scale
from engine.methods.pipeline import reduce
from engine.readers import read, read_many
from engine.writers.tables import write_table
from gui.plots.cloud import gather
from tests.gui.user import (
    CTRL,
    PATIENCE_S,
    SAMPLE_FILES,
    SHIFT,
    answer_file_dialog,
    cancel,
    click,
    drop,
    press,
    settle,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("wine")


def join(slot):
    for thread in threading.enumerate():
        if thread.name == slot:
            thread.join(PATIENCE_S)


def test_the_newest_file_wins_though_the_older_ends_later(window, session, gate):
    iris = read(SAMPLE_FILES / "iris.csv")
    slow = gate("gui.shell.opener.read_many", lambda *_: iris)
    drop(window, SAMPLE_FILES / "iris.csv", wait=False)
    assert slow.reached.wait(PATIENCE_S)
    window.menus.named["Penguins"].trigger()
    settle(window)
    slow.open()
    join("load")
    settle(window)
    assert session.result.dataset.name == "Penguins"


def test_the_newest_settings_win(window, session, sidebar, gate):
    before, slow = session.result, gate("engine.tasks.reduce.reduce", reduce)
    click(sidebar.fit.scale.buttons[Scale.NONE], wait=False)
    assert not window.menus.named["Scores…"].parent().isEnabled()
    click(sidebar.fit.scale.buttons[Scale.STANDARD])
    slow.open()
    join("result")
    settle(window)
    assert session.result is before


def test_cancelling_a_load_keeps_what_was_open(window, session, gate):
    before, slow = session.result, gate("gui.shell.opener.read_many", read_many)
    drop(window, SAMPLE_FILES / "iris.csv", wait=False)
    cancel(window)
    slow.open()
    join("load")
    settle(window)
    assert session.result is before
    assert window.status.message.text() == "Cancelled."


def test_cancelling_a_refit_brings_back_the_settings_on_show(window, session, sidebar, gate):
    before, slow = session.result, gate("engine.tasks.reduce.reduce", reduce)
    click(sidebar.fit.scale.buttons[Scale.NONE], wait=False)
    cancel(window)
    assert session.result is before
    assert sidebar.fit.scale.buttons[Scale.STANDARD].isChecked()
    slow.open()
    press(window, Qt.Key_Z, CTRL | SHIFT)
    assert session.result.explained_variance_ratio[0] == pytest.approx(0.998, abs=1e-3)


def test_a_cancelled_first_fit_can_be_tried_again(window, explore, view, gate):
    slow = gate("engine.tasks.reduce.reduce", reduce)
    drop(window, SAMPLE_FILES / "iris.csv", wait=False)
    wait_until(slow.reached.is_set)
    cancel(window)
    assert not view.isVisible()
    slow.open()
    click(explore.retry)
    assert len(view.cloud.rows) == 150


def test_closing_stops_a_job_and_waits_for_it(window, session):
    started, outcomes = threading.Event(), []

    def endless(progress):
        while True:
            started.set()
            progress(0.5)

    session.jobs.start("endless", "Working", endless, outcomes.append, outcomes.append)
    assert started.wait(PATIENCE_S)
    window.close()
    assert "endless" not in [each.name for each in threading.enumerate()]
    settle(window)
    assert not outcomes


def test_closing_lets_an_export_finish(window, gate, tmp_path, monkeypatch):
    slow = gate("gui.shell.menus.write_table", write_table)
    window.menus.named["Scores…"].trigger()
    answer_file_dialog(window, tmp_path / "scores.csv", wait=False)
    assert slow.reached.wait(PATIENCE_S)
    real_join = threading.Thread.join
    monkeypatch.setattr(threading.Thread, "join", lambda thread: (slow.open(), real_join(thread)))
    window.close()
    assert len((tmp_path / "scores.csv").read_text().splitlines()) == 179


@pytest.mark.parametrize(
    ("silent_s", "rests"),
    [(0.01, False), (0.1, True), (0.3, False)],
    ids=["prompt", "late", "stuck"],
)
def test_a_worker_gives_way_while_the_event_loop_is_late(session, monkeypatch, silent_s, rests):
    settle(session.parent())
    jobs, reached, passed = session.jobs, threading.Event(), threading.Event()
    clock = SimpleNamespace(monotonic=lambda: 0.0)
    monkeypatch.setattr("gui.model.jobs.time", clock)

    def now():
        reached.set()
        return silent_s

    def work(progress):
        assert begin.wait(PATIENCE_S)
        progress(0.5)
        passed.set()

    begin = threading.Event()
    jobs.start("work", "Working", work, lambda _: None, pytest.fail)
    jobs._note_pulse()
    clock.monotonic = now
    begin.set()
    # This thread runs the event loop, so there is no pulse while it waits here.
    assert reached.wait(PATIENCE_S)
    assert passed.wait(0.2 if rests else PATIENCE_S) != rests
    wait_until(passed.is_set)


def test_a_crowd_is_painted_before_k_is_suggested(window, view, gate, monkeypatch):
    monkeypatch.setattr("gui.model.analyses.CROWD_ROWS", 100)
    painted, seen, draw = [], [], type(view).draw

    def note_painting(self, *arguments):
        draw(self, *arguments)
        painted.append(self.cloud and len(self.cloud.rows))

    def suggest(*_):
        seen.append(150 in painted)
        return ()

    monkeypatch.setattr(type(view), "draw", note_painting)
    monkeypatch.setattr("gui.model.analyses.suggest_k", suggest)
    slow = gate("gui.tabs.explore.projection.gather", gather)
    drop(window, SAMPLE_FILES / "iris.csv", wait=False)
    wait_until(lambda: slow.reached.is_set() and window.session.jobs.running("suggestions"))
    QTest.qWait(200)
    assert not seen
    slow.open()
    settle(window)
    assert seen == [True]
