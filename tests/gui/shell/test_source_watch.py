"""The window outlives the overwriting of a file that it has mapped."""

import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine.data import lease, mapped
from engine.data.dataset import Role
from tests.engine.tables import correlated
from tests.gui.user import answer, drop, open_tab, save_project, settle, wait_until

VALUES = correlated(5000, 6)
pytestmark = pytest.mark.skipif(
    sys.platform == "win32", reason="an open file cannot be overwritten"
)


@pytest.fixture
def path(window, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(mapped, "MAPPED_FROM_BYTES", 1)
    np.save(tmp_path / "big.npy", VALUES)
    drop(window, tmp_path / "big.npy")
    assert mapped.is_mapped(window.session.dataset.values)
    return tmp_path / "big.npy"


def test_work_goes_on_and_is_saved_with_the_numbers_as_opened(window, session, path, new_window):
    np.save(path, np.ones((3, 2)))
    wait_until(window.banner.isVisible)
    assert "big.npy has changed on disk" in window.banner.text.text()
    session.set_role([0], Role.IGNORED)
    settle(window)
    expected = np.linalg.eigvalsh(np.corrcoef(VALUES[:, 1:].T))[::-1]
    assert_allclose(session.result.variances, expected)
    save_project(window, path.with_suffix(".eigenlens"))
    drop(other := new_window(), path.with_suffix(".eigenlens"))
    assert_allclose(other.session.dataset.values, VALUES)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the copy is made on opening")
def test_without_room_for_a_copy_nothing_is_fitted_to_zeros(
    window, session, path, monkeypatch, new_window
):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    monkeypatch.setattr(lease, "GRACE_S", 0)
    np.save(path, np.ones((3, 2)))
    wait_until(window.banner.isVisible)
    assert window.banner.text.text() == mapped.LOST
    tabs = window.workspace.tabs
    for index in range(tabs.count()):
        open_tab(tabs, tabs.widget(index))
    open_tab(tabs, tabs.widget(0))
    session.set_role([0], Role.IGNORED)
    settle(window)
    assert session.result is None or len(session.result.columns) == 6
    save_project(window, path.with_suffix(".eigenlens"))
    assert path.with_suffix(".eigenlens").exists() and not window.project_controller.unsaved
    np.save(path, VALUES**2)
    drop(other := new_window(), path.with_suffix(".eigenlens"))
    answer(other, "Use the Changed Data")
    settle(other)
    expected = np.linalg.eigvalsh(np.corrcoef(VALUES[:, 1:].T ** 2))[::-1]
    assert_allclose(other.session.result.variances[:2], expected[:2])
