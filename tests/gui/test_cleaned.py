"""Sources that are removed in the ICA tab are gone everywhere, by sums that are made here."""

import json
import shlex

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PySide6.QtCore import Qt

from engine.cli.runner import run_command
from engine.core.progress import SILENT
from engine.data.dataset import Role
from engine.project.archive import write_project
from engine.project.setup import Contender
from engine.report.methods import methods_paragraph
from engine.signals.cleaning import clean
from gui.shell.projects.contents import take_project, work_of
from gui.tabs.compare.state import change_pane, comparing
from gui.tabs.live.controls import SourceChoice
from gui.tabs.separate.state import recorded, separation_of, set_option, toggle_mute
from gui.tabs.stability.state import probing
from gui.tabs.trajectories.state import bin_again, fitting_latents
from gui.widgets.files import export_name
from tests.gui.recordings import save
from tests.gui.shell.test_copy_command import copied
from tests.gui.user import (
    CTRL,
    click,
    click_mute,
    drop,
    open_tab,
    press,
    separate,
    settle,
    wait_until,
)

RANDOM = np.random.default_rng(0)
SOURCES = RANDOM.laplace(size=(16_000, 5)) * [8, 2, 1.5, 1, 0.7] / 200
MIXING = np.eye(5) + RANDOM.uniform(0.1, 0.5, (5, 5))
RAW = (SOURCES @ MIXING.T).astype(np.float32)


def spectrum(values):
    return np.linalg.eigvalsh(np.corrcoef(values.T))[::-1][:3]


def without(separation, sources):
    model, raw = separation.model, RAW.astype(float)
    return raw - (raw - model.mean) @ model.unmixing[sources].T @ model.mixing[:, sources].T


@pytest.fixture
def expected(window, session, ica, tmp_path):
    """Opens a mixture and mutes its loudest source. Gives what should be left."""
    drop(window, save(tmp_path / "mixed.wav", RAW, 8000))
    set_option(session, "method", "fastica")
    found = separate(window)
    click_mute(ica.listening.sources, 0)
    return without(found, [0])


def turn_to(window, tab):
    window.workspace.show_tab(tab)
    settle(window)


def run_copied(window, capsys, *more):
    _, name, *arguments = shlex.split(copied(window))
    assert run_command(name, [*arguments, "--json", *more]) == 0
    return json.loads(capsys.readouterr().out)


def test_every_tab_follows_the_removal_and_undo(window, session, expected):
    found, status = separation_of(session), window.status.cleaning
    truth = SOURCES[:, 1:] @ MIXING[:, 1:].T
    assert np.std(session.dataset.values - truth) < 0.1 * np.std(truth)
    assert_allclose(session.dataset.values, expected, atol=1e-6)
    assert np.array_equal(recorded(session)[0].samples, RAW)
    for tab in ("explore", "reconstruct", "stability", "data"):
        turn_to(window, tab)
        assert_allclose(session.result.variances[:3], spectrum(expected), rtol=1e-5)
        assert status.text.text() == "Data cleaned: without Source 1"
    assert probing(session).ready
    change_pane(session, 1, Contender("varimax"))
    turn_to(window, "compare")
    compared = comparing(session, 0).ready.result
    assert_allclose(compared.variances[:3], spectrum(expected), rtol=1e-5)
    turn_to(window, "live")
    replay = window.workspace.live.content.findChild(SourceChoice).source()
    assert_allclose(replay.take(100), expected[:100], atol=1e-6)
    turn_to(window, "explore")
    assert "Cleaned: without Source 1" in window.workspace.sidebar.notes.warnings.text()
    text = methods_paragraph(work_of(session))
    assert text.index("FastICA") < text.index("Source 1 was removed") < text.index("was fitted to")
    press(window, Qt.Key_Z, CTRL)
    press(window, Qt.Key_Z, CTRL)
    assert_allclose(session.result.variances[:3], spectrum(RAW), rtol=1e-5)
    assert not status.text.text() and "removed" not in methods_paragraph(work_of(session))
    assert separation_of(session) is found


def test_a_running_replay_stops_when_the_sources_change(window, session, expected):
    turn_to(window, "live")
    live = window.workspace.live.content
    click(live.controls.start)
    assert live.feed.running
    session.step(-1)
    wait_until(lambda: not live.feed.running)
    assert "replay stopped" in window.status.message.text()


def test_exports_are_named_cleaned(session, expected):
    assert export_name(session, "scores", "csv") == "mixed_cleaned_scores.csv"
    session.step(-1)
    assert export_name(session, "scores", "csv") == "mixed_scores.csv"


def test_quick_clicks_add_up_and_unmuting_gives_the_raw_data(window, session, expected):
    toggle_mute(session, 1)
    toggle_mute(session, 3)
    settle(window)
    assert_allclose(session.dataset.values, without(separation_of(session), [0, 1, 3]), atol=1e-6)
    for source in (0, 1, 3):
        toggle_mute(session, source)
    settle(window)
    assert np.array_equal(session.dataset.values, RAW) and not session.dataset.cleaning


def test_undo_during_a_removal_takes_back_only_that(window, session, expected, gate):
    held = gate("gui.tabs.separate.state.clean", clean)
    toggle_mute(session, 1)
    session.step(-1)
    held.open()
    settle(window)
    assert session.document.muted == session.dataset.cleaning.removed == {0}


def test_ignoring_a_channel_keeps_the_removal(window, session, sidebar, expected, capsys, tmp_path):
    turn_to(window, "explore")
    session.set_role([2], Role.IGNORED)
    settle(window)
    wanted = spectrum(expected[:, [0, 1, 3, 4]])
    assert_allclose(session.result.variances[:3], wanted, rtol=1e-5)
    out = tmp_path / "out"
    told = run_copied(window, capsys, "--report", "--out", str(out))
    scores = np.loadtxt(out / "scores.csv", delimiter=",", skiprows=1, encoding="utf-8-sig")
    assert_allclose(scores[:, -session.k :], session.result.scores[:, : session.k], atol=1e-5)
    assert any(note.startswith("Cleaned") for note in told["notes"])
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "Source 1 was removed" in page and "--remove 1" in page
    turn_to(window, "stability")
    assert any(note.startswith("Cleaned") for note in run_copied(window, capsys)["notes"])
    turn_to(window, "separate")
    assert run_copied(window, capsys)["n_sources"] == 5
    click(sidebar.separation.separate)
    assert len(separation_of(session).sources) == 4 and not session.dataset.cleaning


def test_trials_stay_cleaned_when_binned_again_and_reopened(
    window, session, expected, new_window, capsys, tmp_path
):
    def binned(values):
        return np.abs(values).reshape(50, -1, 5).mean(axis=1)

    turn_to(window, "trajectories")
    for bin_ms in (20, 40):
        bin_again(session, bin_ms=bin_ms, smooth_ms=0)
        settle(window)
    assert_allclose(session.dataset.values[:, :5], binned(expected), rtol=1e-4)
    assert_allclose(
        run_copied(window, capsys)["shares"],
        fitting_latents(session).ready.explained_variance_ratio,
    )
    assert "Source 1 was removed" in methods_paragraph(work_of(session))
    write_project(tmp_path / "trials.eigenlens", take_project(session, window))
    other = new_window()
    drop(other, tmp_path / "trials.eigenlens")
    assert copied(other) == copied(window)
    click(other.status.cleaning.put_back)
    assert_allclose(other.session.dataset.values[:, :5], binned(RAW), rtol=1e-4)
    assert "--remove" not in copied(other)
    found = session.dataset.cleaning.separation
    session.leave_trials()
    turn_to(window, "separate")
    assert separation_of(session) is found and session.document.muted == {0}
    assert_allclose(session.dataset.values, expected, atol=1e-6)


@pytest.mark.parametrize("large", [False, True])
def test_a_project_comes_back_cleaned(
    window, session, expected, new_window, tmp_path, monkeypatch, large
):
    """Large data is linked to its file, is cleaned onto disk, and is recovered without results."""
    if large:
        monkeypatch.setattr("engine.signals.cleaning.ON_DISK_FROM_BYTES", 1)
        for _ in range(2):
            toggle_mute(session, 0)
            settle(window)
    project, path = take_project(session, window), tmp_path / "work.eigenlens"
    write_project(
        path, project.without_results() if large else project, SILENT, 1 if large else None
    )
    other = new_window()
    drop(other, path)
    assert separation_of(other.session) is other.session.dataset.cleaning.separation
    open_tab(other.workspace.tabs, other.workspace.explore)
    assert_allclose(other.session.result.variances[:3], spectrum(expected), rtol=1e-5)
    click(other.status.cleaning.put_back)
    assert_allclose(other.session.result.variances[:3], spectrum(RAW), rtol=1e-5)


def test_an_older_project_keeps_its_numbers_and_says_so(window, session, request):
    drop(window, request.config.rootpath / "tests/projects/1-sound.eigenlens")
    status, raw = window.status.cleaning, session.dataset
    assert status.text.text() == "Only the ICA tab is cleaned"
    click(status.extend)
    assert session.dataset.raw is raw and session.dataset.cleaning.removed == {1}


def test_a_projected_recording_is_said_to_be_raw(tmp_path, capsys):
    path = str(save(tmp_path / "a.wav", RAW, 8000))
    assert run_command("reduce", [path, "--remove", "1", "--project", path]) == 0
    assert "but not from this one" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--sources", "2"], "without --remove"), (["--remove", "6"], "from 1 to 5")],
)
def test_flags_that_make_no_sense_are_refused(tmp_path, capsys, flags, message):
    assert run_command("reduce", [str(save(tmp_path / "a.wav", RAW, 8000)), *flags]) == 2
    assert message in capsys.readouterr().err
