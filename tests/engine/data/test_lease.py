"""Overwriting a source that is open neither kills the process nor changes its numbers.

Each case runs in a process of its own, since the failure would be a SIGBUS.
"""

import json
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.readers import read

ROOT = Path(__file__).parents[3]
VALUES = np.random.default_rng(0).normal(size=(60_000, 12)) * np.arange(1, 13)
WRITES = {
    "shorter": "np.save(open(path, 'wb'), np.ones((5, 3)))",
    "emptied": "os.truncate(path, 0)",
    "in place": "np.memmap(path, np.uint8, 'r+')[4096:] = 63",
    "renamed over": "open(path + '~', 'w').close(); os.replace(path + '~', path)",
}
# Runs `reduce`, while another process writes at the first sign of progress past `moment`.
SCRIPT = """
import contextlib, shutil, subprocess, sys, types
import main
from engine.cli import runner
from engine.data import lease, mapped
from engine.core.progress import Progress

path, write, moment, prelude = sys.argv[1:]
mapped.MAPPED_FROM_BYTES, lease.GRACE_S = 1, 0.1
exec(prelude)
writes = [f"import os, numpy as np; path = {path!r}; {write}"]

def listen(fraction, *_):
    if fraction > float(moment) and writes:
        subprocess.run([sys.executable, "-c", writes.pop()], check=True)

runner.progress_bar = lambda _: contextlib.nullcontext(Progress(listen))
sys.exit(main.main(["reduce", path, "--scale", "none", "-k", "2", "--json", "--out", path + "out"]))
"""
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="leases are Linux's")


@pytest.fixture
def reduce_while(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def reduce_while(write, name="a.npy", moment=0.4, prelude=""):
        if name.endswith(".npy"):
            np.save(tmp_path / name, VALUES)
        else:
            with h5py.File(tmp_path / name, "w") as file:
                file["before"], file["X"] = np.ones(3001), VALUES
        line = [sys.executable, "-c", SCRIPT, tmp_path / name, WRITES[write], str(moment), prelude]
        return subprocess.run(line, cwd=ROOT, capture_output=True, text=True)

    return reduce_while


@pytest.mark.parametrize(
    ("write", "options"),
    [
        *((write, {}) for write in WRITES),
        ("emptied", {"moment": 0.55}),
        ("emptied", {"moment": 0.8}),
        ("shorter", {"name": "a.h5"}),
        ("emptied", {"prelude": "lease._LOCAL = set()"}),
        ("in place", {"prelude": "writer = open(path, 'r+b')"}),
    ],
)
def test_a_fit_ends_with_the_numbers_that_it_began_with(reduce_while, write, options):
    done = reduce_while(write, **options)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert "changed during the run" in report["notes"][-1]
    left, sizes, _ = np.linalg.svd(VALUES - VALUES.mean(axis=0), full_matrices=False)
    assert_allclose(report["eigenvalues"], sizes**2 / (len(VALUES) - 1))
    scores = np.loadtxt(report["files"][0], delimiter=",", skiprows=1, usecols=(1, 2))
    assert_allclose(abs(scores), abs(left * sizes)[:, :2], atol=1e-8)


@pytest.mark.parametrize("moment", [0.4, 0.55])
@pytest.mark.parametrize("write", ["emptied", "in place"])
def test_without_room_for_a_copy_the_fit_stops(reduce_while, tmp_path, write, moment):
    full = "shutil.disk_usage = lambda _: types.SimpleNamespace(free=0)"
    done = reduce_while(write, moment=moment, prelude=full)
    assert done.returncode == 2 and "overwritten while it was open" in done.stderr
    assert not (tmp_path / "a.npyout").exists()


def test_a_file_that_changes_while_it_is_read_is_refused(tmp_path):
    np.save(path := tmp_path / "a.npy", VALUES)

    def rewrite(*_):
        np.load(path, "r+")[:] = 1

    with pytest.raises(InputError, match="changed while it was being read"):
        read(path, Progress(rewrite))
