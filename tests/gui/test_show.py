"""`show`, with the window in a real process of its own."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from jupyter_client.manager import KernelManager
from sklearn.datasets import load_iris

import eigenlens
from engine.api import as_dataset
from engine.data.recipe import Recipe
from engine.project.archive import write_project
from engine.project.work import Work

CHECKOUT = Path(__file__).resolve().parents[2]
IRIS = load_iris().data


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    """The folder for temporary files, here and in the window's process."""
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    (folder := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_a_frame_goes_in_and_its_result_comes_back_before_and_after_closing(temporary):
    with eigenlens.show(pd.DataFrame(IRIS, np.arange(150) + 5, list("abcd"))) as viewer:
        assert not viewer.wait(0)
        assert viewer.selection().size == 0
        scores = viewer.project().reduction.scores
    assert viewer.wait(0) and scores.index[0] == 5
    np.testing.assert_allclose(scores, eigenlens.reduce(IRIS).scores, atol=1e-9)
    np.testing.assert_array_equal(viewer.project().reduction.scores, scores)
    del viewer
    assert not list(temporary.glob("eigenlens-*"))


def test_the_selection_comes_back(tmp_path):
    dataset, rows = as_dataset(IRIS), np.array([3, 70, 149])
    path = tmp_path / "chosen.eigenlens"
    write_project(path, Work(dataset, Recipe(dataset.roles), views={"selected": rows}))
    with eigenlens.show(path) as viewer:
        viewer.project()
        assert viewer.selection().tolist() == [3, 70, 149]
    assert viewer.selection().tolist() == [3, 70, 149]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a screen")
def test_no_screen_or_no_file_is_a_clear_error(temporary, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(RuntimeError, match="could not reach a screen"):
        eigenlens.show(IRIS)
    with pytest.raises(eigenlens.InputError, match="no file"):
        eigenlens.show(temporary / "none.csv")
    assert not list(temporary.glob("eigenlens-*"))


def test_the_window_outlives_a_script_that_is_cut_short_and_leaves_no_files(temporary):
    script = (
        "import eigenlens, os; viewer = eigenlens.show([[1, 2], [3, 5], [4, 1]]);"
        "print(viewer._process.pid, flush=True); os._exit(0)"
    )
    window = psutil.Process(int(subprocess.check_output([sys.executable, "-c", script])))
    try:
        deadline = time.monotonic() + 30
        while list(temporary.glob("eigenlens-*")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        assert window.status() != psutil.STATUS_ZOMBIE
    finally:
        window.kill()


def test_from_a_jupyter_kernel_which_stays_as_it_was(tmp_path):
    manager = KernelManager(ip="127.0.0.1", connection_file=str(tmp_path / "kernel.json"))
    manager.start_kernel(cwd=str(tmp_path), env=dict(os.environ))
    client = manager.client()
    client.start_channels()
    try:
        client.wait_for_ready(120)
        for cell in (
            "import eigenlens, gc, sys, numpy as np",
            "viewer = eigenlens.show(np.random.default_rng(0).normal(size=(50, 4)))",
            "assert gc.isenabled() and 'PySide6' not in sys.modules and not viewer.wait(0)",
            "with viewer: assert len(viewer.project().reduction.scores) == 50",
        ):
            reply = client.execute_interactive(cell, timeout=120)["content"]
            assert reply["status"] == "ok", reply
    finally:
        client.stop_channels()
        manager.shutdown_kernel()
