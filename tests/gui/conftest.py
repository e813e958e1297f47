import gc
import os
import sys

import pytest
from PySide6.QtCore import QEvent, QSettings, Qt
from PySide6.QtWidgets import QApplication
from shiboken6 import isValid

from gui.shell.app import set_up
from gui.shell.window import Window
from tests.gui.pulse import sound_server  # noqa: F401 (also keeps tests off real sound devices)
from tests.gui.user import SAMPLE_FILES, Gate, drop

if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    os.environ["QT_QPA_PLATFORM"] = "offscreen"


@pytest.fixture(scope="session")
def app(qapp, tmp_path_factory):
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    folder = str(tmp_path_factory.mktemp("settings"))
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
    qapp.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    set_up(qapp)
    yield qapp
    qapp.clipboard().clear()
    gc.enable()


@pytest.fixture
def new_window(app, qtbot, monkeypatch, tmp_path_factory):
    """Opens windows that share one set of settings, as successive launches would."""
    QSettings().clear()
    QSettings().setValue("theme", "Light")
    copies = tmp_path_factory.mktemp("recovery")
    monkeypatch.setattr("gui.shell.projects.recovery.recovery_folder", lambda: copies)
    # A copy that began at a random moment would be a job that the test does not expect.
    monkeypatch.setattr("gui.shell.projects.recovery.LOOK_EVERY_MS", 3_600_000)
    windows = []

    def launch():
        window = Window()
        windows.append(window)
        window.resize(1280, 720)
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        return window

    yield launch
    for window in filter(isValid, windows):
        window.close_without_asking()
        window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def window(new_window):
    return new_window()


@pytest.fixture
def session(window):
    return window.session


@pytest.fixture
def explore(window):
    return window.workspace.explore


@pytest.fixture
def ica(window):
    return window.workspace.ica.content


@pytest.fixture
def sidebar(window):
    return window.workspace.sidebar


@pytest.fixture
def view(explore):
    return explore.projection.view


@pytest.fixture
def wine(window):
    drop(window, SAMPLE_FILES / "wine.csv")


@pytest.fixture
def gate(window, monkeypatch):
    """`gate("engine.tasks.reduce.reduce", reduce)` holds that call on its worker until opened."""
    gates = []

    def install(target, work):
        gates.append(Gate(work))
        monkeypatch.setattr(target, gates[-1])
        return gates[-1]

    yield install
    for each in gates:
        each.open()
