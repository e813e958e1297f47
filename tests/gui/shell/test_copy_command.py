"""Each test sets work up in the window, runs the copied command or Python, and compares numbers."""

import csv
import os
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose
from PySide6.QtWidgets import QApplication

from engine.analysis.stability import Perturbation
from engine.data.dataset import Role
from engine.data.recipe import Missing, Scale
from engine.readers import read_again
from gui.model.looks import Display
from gui.tabs.separate.state import set_option, toggle_mute
from gui.tabs.stability.state import StabilityLook, probing
from gui.tabs.trajectories.state import bin_again, fitting_latents, select_trials, set_latent_option
from tests.engine.tables import correlated
from tests.gui.user import SAMPLE_FILES, drop, open_sample, open_tab, paste, separate, settle

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the line is for a POSIX shell")
ROOT = Path(__file__).parents[3]
AWKWARD = ["depth, mm", 'it\'s "x"', "-lead", "=1+1", "$HOME; `id`", "키", "a", "b", "a,b", "c"]


def copied(window, kind="Command"):
    QApplication.clipboard().clear()
    settle(window)
    window.menus.named[f"Copy as {kind}"].trigger()
    return QApplication.clipboard().text()


IN_PYTHON = {
    "scores.csv": lambda result: result.scores[result.rows],
    "loading_intervals.csv": lambda found: np.c_[
        found.loadings_low[:, -1], found.loadings_high[:, -1]
    ],
    "mixing.csv": lambda result: result.mixing,
    "latents.csv": lambda result: result.scores,
}


@pytest.fixture(params=["Command", "Python"])
def run(request, window, tmp_path):
    """Runs what was copied, and returns the last `n` columns of one of its tables."""

    def run_python(table, n):
        code, names = copied(window, "Python").removesuffix(")\n"), {}
        exec(f"{code}out={str(tmp_path / 'out')!r})", names)
        return IN_PYTHON[table](names["result"])[:, -n:]

    def run(table, n):
        program = shlex.join([sys.executable, str(ROOT / "main.py")])
        line = f'eigenlens() {{ {program} "$@"; }}; {copied(window)} --out out'
        done = subprocess.run(["sh", "-c", line], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        with (tmp_path / "out" / table).open(encoding="utf-8-sig", newline="") as file:
            return np.array([row[-n:] for row in list(csv.reader(file))[1:]], float)

    return run_python if request.param == "Python" else run


def write_table(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def set_roles(session, role, *names):
    every = [column.name for column in session.dataset.columns]
    session.set_role([every.index(name) for name in names], role)


@pytest.fixture
def channels(window, tmp_path):
    """Six trials of six channels, as a table."""
    values = correlated(180, 6)
    rows = [(at // 30 + 11, at % 30 / 50, *values[at]) for at in range(180)]
    drop(window, write_table(tmp_path / "trials.csv", ["trial", "time", *"abcdef"], rows))


def test_reduce_with_awkward_names_and_every_setting(window, session, run, tmp_path):
    values = np.random.default_rng(0).laplace(size=(60, 10)) @ correlated(10, 10)
    values[7, 5] = np.nan
    rows = [(2000 + at % 7, *row) for at, row in enumerate(values)]
    drop(window, write_table(tmp_path / "-it's $x.csv", ["year", *AWKWARD], rows))
    assert session.recipe.roles[0] is Role.LABEL
    set_roles(session, Role.MEASUREMENT, "year")
    set_roles(session, Role.IGNORED, "a", "b", "-lead")
    set_roles(session, Role.LABEL, "=1+1", "depth, mm")
    session.set_method("ica")
    session.edit(
        "Set up",
        scale=Scale.NONE,
        steps={"gaps": Missing.DROP},
        excluded=np.array([0, *range(9, 15)]),
        options={"algorithm": "infomax"},
        k=3,
        seed=5,
        flipped=frozenset({1, 8}),
    )
    assert "--exclude 1,10-15" in copied(window)
    assert "exclude=[0, *range(9, 15)]" in copied(window, "Python")
    assert_allclose(run("scores.csv", 3), session.result.scores[:, :3], atol=1e-9)


def test_reduce_of_a_turned_table_that_was_read_by_choice(window, session, run, tmp_path):
    names = ["g, 1", 'g"2', *(f"g{at}" for at in range(3, 9))]
    rows = [(name, *row) for name, row in zip(names, correlated(8, 7), strict=True)]
    drop(window, write_table(tmp_path / "genes.csv", ["gene", *"tuvwxyz"], rows))
    session.open("again", lambda _: read_again(session.dataset.provenance, {"header_row": 1}))
    settle(window)
    set_roles(session, Role.IGNORED, "u")
    session.toggle_transposed()
    settle(window)
    set_roles(session, Role.IGNORED, "g, 1", 'g"2')
    session.edit("Set up", variance_target=0.99, excluded=np.array([2]))
    assert "--header-row 1" in copied(window)
    assert_allclose(run("scores.csv", session.k), session.result.scores[:, : session.k], atol=1e-9)


@pytest.mark.parametrize(
    "choices",
    [{"perturbation": Perturbation("rounding", decimals=-1)}, {"trials": -1}],
    ids=["rounding", "groups"],
)
def test_stability(window, session, run, choices):
    drop(window, SAMPLE_FILES / "wine.csv")
    if "trials" in choices:
        choices = {"trials": session.recipe.roles.index(Role.LABEL)}
    session.edit("Set up", k=2, flipped=frozenset({1}))
    session.show(Display if "trials" in choices else StabilityLook, **choices)
    open_tab(window.workspace.tabs, window.workspace.stability)
    intervals = run("loading_intervals.csv", 2).T
    assert_allclose(intervals, probing(session).ready.stability.loading_intervals(1), atol=1e-9)


def test_separate(window, session, run, tmp_path):
    random = np.random.default_rng(0)
    mixed = random.laplace(size=(8000, 4)) @ random.uniform(0.2, 1, (4, 4)) / 40
    soundfile.write(tmp_path / "mixed.wav", mixed, 8000, "FLOAT")
    drop(window, tmp_path / "mixed.wav")
    session.set_role([1], Role.IGNORED)
    set_option(session, "method", "fastica")
    set_option(session, "sources", 2)
    settle(window)
    found = separate(window)
    toggle_mute(session, 1)
    mixing = found.model.mixing
    assert_allclose(run("mixing.csv", 2), mixing / abs(mixing).max(axis=0), rtol=1e-6)
    assert (tmp_path / "out" / "cleaned.wav").exists()


@pytest.mark.usefixtures("channels")
def test_trajectories_with_the_signs_and_order_that_a_refit_kept(window, session, run, monkeypatch):
    set_roles(session, Role.IGNORED, "b")
    bin_again(session, bin_ms=40, smooth_ms=30, from_ms=-10)
    settle(window)
    open_tab(window.workspace.tabs, window.workspace.trajectories)
    set_latent_option(session, "k", 3)
    settle(window)
    first = fitting_latents(session).ready
    # Stands for an earlier fit whose axes lay otherwise, and were close enough to swap.
    monkeypatch.setattr("engine.trials.latents.fitting._NEAR_EQUAL", 0)
    session.scheduler.clear()
    session.scheduler.adopt("latents", None, replace(first, axes=-first.axes[:, [1, 2, 0]]))
    set_roles(session, Role.IGNORED, "e")
    select_trials(session, np.array([1]))
    session.exclude_selected()
    line, latents = copied(window), fitting_latents(session).ready
    assert "--exclude-trials 12" in line
    assert "--flip" in line
    assert "--order" in line
    fitted = np.r_[tuple(session.dataset.trials.rows_of(each) for each in latents.kept)]
    assert_allclose(run("latents.csv", 3), latents.values[fitted], atol=1e-9)


@pytest.mark.usefixtures("channels")
def test_stability_of_single_time_bins(window, session, run):
    bin_again(session, bin_ms=40)
    settle(window)
    session.edit("Set up", k=1)
    session.show(trials=None)
    open_tab(window.workspace.tabs, window.workspace.stability)
    intervals = run("loading_intervals.csv", 2).T
    assert_allclose(intervals, probing(session).ready.stability.loading_intervals(0), atol=1e-9)


def test_data_with_no_file_is_told_what_to_do(window):
    paste(window, "a\tb\n1.5\t2\n3.5\t1\n4\t7.5")
    assert not copied(window)
    assert "Save the pasted cells as a CSV file" in window.banner.text.text()
    open_sample(window, "square")
    assert not copied(window)
    assert "Original Recording" in window.banner.text.text()


def test_a_file_that_changed_is_pointed_out(window, session, qtbot, tmp_path):
    drop(window, path := write_table(tmp_path / "t.csv", "abc", correlated(9, 3)))
    write_table(path, "abc", correlated(12, 3))
    with qtbot.waitSignal(session.announced) as told:
        assert copied(window).startswith("eigenlens reduce")
    assert "t.csv changed" in told.args[0]


@pytest.mark.parametrize(
    ("method", "options"),
    [("tsne", {"perplexity": 12}), ("sparse-pca", {"sparsity": 0.35}), ("lda", {})],
)
def test_other_methods(window, session, run, method, options):
    drop(window, SAMPLE_FILES / "penguins.csv")
    set_roles(session, Role.LABEL, "bill_depth_mm")
    session.set_method(method)
    session.edit("Change Option", options=options)
    settle(window)
    assert_allclose(run("scores.csv", session.k), session.result.scores, atol=1e-9)


def test_the_limit_on_gaps(window, session, run, tmp_path):
    values = correlated(40, 4)
    values[:12, 2] = values[10:, 3] = np.nan
    np.savetxt(tmp_path / "gappy.csv", values, delimiter=",", header="a,b,c,d", comments="")
    drop(window, tmp_path / "gappy.csv")
    session.edit("Change Gap Limit", steps={"max_gaps": 20})
    assert "--max-gaps 20" in copied(window) and session.result.columns == ("a", "b")
    assert_allclose(run("scores.csv", session.k), session.result.scores[:, : session.k])
