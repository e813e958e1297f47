"""A seeded user who does anything at any time, and checks now and then that nothing is stale.

Nothing that it pasted, recorded or captured may be lost either; see `witness`.
"""

import random
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np
import soundfile
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMessageBox,
    QSlider,
    QTabBar,
    QToolButton,
    QWidget,
)

from engine.core.errors import InputError
from engine.methods.pipeline import reduce
from engine.samples import SAMPLES
from gui.model.errors import UNEXPECTED
from gui.plots.view import PlotView
from gui.shell.record_dialog import RecordDialog
from gui.shell.workspace import TABS
from gui.tabs.separate.state import separation_of
from gui.tabs.trajectories.state import bin_again, fitting_latents
from tests.gui.user import LEFT, PLAIN, RIGHT, SHIFT, as_text, drag, drop, move, settle, wait_until
from tests.gui.witness import Witness, forms_in, forms_of, forms_of_take, renewed_copies

CONTROLS = (QAbstractButton, QComboBox, QAbstractSpinBox, QSlider, QTabBar, QAbstractItemView)
# One looks on the network, one waits for a click, and closing has its own action.
TAB_TITLES = [tab.title for tab in TABS.values()]
SPARED = ("Find streams", "About Eigenlens", "Quit")
KEYS = (Qt.Key_Space, Qt.Key_Delete, Qt.Key_Escape, Qt.Key_1, Qt.Key_L, Qt.Key_M, Qt.Key_Tab)
WEIGHTS = {
    "use_control": 40,
    "gesture": 14,
    "turn_tab": 10,
    "pick_method": 5,
    "open_data": 4,
    "use_menu": 5,
    "undo": 7,
    "cancel": 3,
    "press_key": 5,
    "pause": 4,
    "check": 3,
    "close": 0.3,
    "paste": 3,
    "record": 1.5,
    "capture": 1.5,
    "reshape": 3,
    "use_bars": 3,
    "crash": 0.6,
    "check_kept": 8,
}


def write_files(folder):
    """Simulated tables, trials and sound, and files that are wrong."""
    noise = np.random.default_rng(0)
    np.save(folder / "tall.npy", noise.normal(size=(4000, 30)))
    np.save(folder / "wide.npy", noise.random((12, 2000)))
    np.save(folder / "trials.npy", noise.poisson(2, (10, 12, 60)))
    soundfile.write(
        folder / "two.wav", noise.laplace(0, 0.05, (16000, 2)) @ [[1, 0.4], [0.5, 1]], 8000
    )
    (folder / "tiny.csv").write_text("name;a;b\nx;1,5;2\ny;;3\nz;2,5;7\n")
    (folder / "words.csv").write_text("just\nwords\n")
    (folder / "cut.npz").write_bytes(b"PK\3\4")


class Monkey:
    def __init__(self, launch, folder, seed, sound_server=None):
        """Without a `sound_server`, it neither records nor captures."""
        self.launch, self.folder, self.random = launch, folder, random.Random(seed)
        self.log, self.done, self.errors = [], Counter(), []
        self.sound_server, self.witness, self._pasted = sound_server, Witness(), set()
        self._start()
        write_files(folder)

    def _start(self):
        window = self.window = self.launch()
        window.session.announced.connect(self.witness.hear)
        window.session.opened.connect(self._note_pasted)
        window.offer.discard.pressed.connect(
            lambda: self.witness.release(forms_in(window.recovery.orphans[0]))
        )

    def _note_pasted(self):
        source = self.session.dataset.provenance
        if source and source.pasted in self._pasted:
            self._pasted.remove(source.pasted)
            self.witness.pieces.append(source.pasted)

    def run(self, n_actions):
        hook, sys.excepthook = sys.excepthook, lambda _, error, __: self.errors.append(error)
        connection = UNEXPECTED.happened.connect(lambda error: self.errors.append(error))
        try:
            for name in self.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=n_actions):
                name = "answer" if self.dialogs() else name
                self.log.append(name)
                self.done[name] += 1
                getattr(self, name)()
                QApplication.processEvents()
                QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
                if self.errors:
                    raise self.errors.pop()
            self.check()
        except BaseException as error:
            error.add_note("The last actions: " + "; ".join(self.log[-25:]))
            raise
        finally:
            sys.excepthook = hook
            UNEXPECTED.disconnect(connection)

    @property
    def session(self):
        return self.window.session

    def dialogs(self):
        return [each for each in self.window.findChildren(QDialog) if each.isVisible()]

    def any_of(self, kinds, within=None):
        found = [
            each
            for each in (within or self.window).findChildren(QWidget)
            if isinstance(each, kinds) and each.isVisible() and each.isEnabled()
            if not (isinstance(each, QAbstractButton) and each.text() in SPARED)
        ]
        return self.random.choice(found) if found else None

    def place_in(self, widget):
        return QPoint(*(self.random.randrange(max(side, 1)) for side in widget.size().toTuple()))

    def use_control(self, within=None):
        control, chance = self.any_of(CONTROLS, within), self.random
        caption = control.text() if isinstance(control, QAbstractButton) else ""
        self.log[-1] += f" {type(control).__name__} {caption or control.accessibleName()}"
        if isinstance(control, QToolButton) and control.menu():
            if actions := control.menu().actions():
                chance.choice(actions).trigger()
        elif isinstance(control, QAbstractButton):
            control.click()
        elif isinstance(control, QComboBox) and control.count():
            control.setCurrentIndex(chance.randrange(control.count()))
            self.log[-1] += f" = {control.currentText()}"
            control.activated.emit(control.currentIndex())
        elif isinstance(control, QAbstractSpinBox):
            control.stepBy(chance.choice([-100, -3, -1, 1, 2, 10]))
        elif isinstance(control, QSlider):
            control.setValue(chance.randint(control.minimum(), control.maximum()))
        elif isinstance(control, QTabBar):
            QTest.mouseClick(
                control, LEFT, pos=control.tabRect(chance.randrange(control.count())).center()
            )
        elif isinstance(control, QAbstractItemView):
            QTest.mouseClick(control.viewport(), LEFT, pos=self.place_in(control.viewport()))
        if popup := QApplication.activePopupWidget():
            popup.hide()

    def gesture(self):
        if not (view := self.any_of(PlotView)):
            return
        path = [self.place_in(view) for _ in range(4)]
        kind = self.random.choice(["hover", "click", "drag", "lasso", "pan", "wheel"])
        self.log[-1] += f" {kind} in {view.title}"
        if kind == "hover":
            move(view, path[0])
        elif kind == "wheel":
            turn, at = QPoint(0, self.random.choice([-600, 240, 1200])), QPointF(path[0])
            event = QWheelEvent(at, at, QPoint(), turn, Qt.NoButton, PLAIN, Qt.NoScrollPhase, False)
            QApplication.sendEvent(view.viewport(), event)
        else:
            button, keys = RIGHT if kind == "pan" else LEFT, SHIFT if kind == "lasso" else PLAIN
            drag(view, path[:1] if kind == "click" else path, button, keys, wait=False)

    def turn_tab(self):
        self.trigger(self.random.choice(TAB_TITLES))

    def pick_method(self):
        picker = self.window.workspace.sidebar.fit.method
        if picker.isVisible():
            picker.activated.emit(self.random.randrange(picker.count()))
            self.log[-1] += f" {self.session.recipe.method}"

    def open_data(self):
        files = sorted(each for each in self.folder.iterdir() if each.is_file())
        if self.random.random() < 0.6:
            self.trigger(self.random.choice(SAMPLES).title)
        else:
            path = self.random.choice(files)
            self.log[-1] += f" {path.name}"
            drop(self.window, path, wait=False, asked=lambda _: None)

    def _noise(self):
        return np.random.default_rng(self.random.getrandbits(32))

    def paste(self):
        cells = dict(zip("abcd", self._noise().normal(size=(4, 24)).round(5), strict=True))
        text = as_text({"trial": np.arange(24) // 8, "time": np.arange(24) % 8, **cells})
        self._pasted.add(text)
        QApplication.clipboard().setText(text)
        self.trigger("Paste Table")

    def _hear_noise(self, so_far):
        """Plays noise until some has arrived, which tells this sound from every other."""

        def has_arrived():
            with suppress(InputError):
                return np.count_nonzero(so_far().values) > 8000

        with self.sound_server.feed(self._noise().uniform(-0.5, 0.5, (400_000, 2))):
            wait_until(has_arrived)
        self.witness.pieces.append(np.array(so_far().values))

    def record(self):
        if not self.sound_server:
            return
        self.trigger("Record…")
        while self.dialogs() and not isinstance(self.dialogs()[-1], RecordDialog):
            self.answer()
        for dialog in self.dialogs():
            dialog.record.click()
            self._hear_noise(dialog._recorder.so_far)
            dialog.record.click()

    def capture(self):
        if not self.sound_server:
            return
        self.trigger("Live Stream")
        settle(self.window)
        live = self.window.workspace.live.content
        if live.feed.running:
            live.controls.start.click()
        live.controls.choice.kind.buttons["sound"].click()
        settle(self.window)
        live.controls.start.click()
        self._hear_noise(live.feed.stream.dataset)
        for _ in range(self.random.randrange(3)):  # a double click on Stop starts again
            live.controls.start.click()

    def reshape(self):
        if self.random.random() < 0.3:
            self.session.toggle_transposed()
        else:
            bin_again(self.session, bin_ms=self.random.choice([5, 10, 20]))
        settle(self.window)

    def use_bars(self):
        if bars := [each for each in (self.window.takes, self.window.offer) if each.isVisible()]:
            self.use_control(self.random.choice(bars))

    def crash(self):
        recovery = self.window.recovery
        renewed_copies(recovery, self.window)
        while recovery._locks:
            recovery._locks.popitem()[1].unlock()
        self._restart()

    def use_menu(self):
        passed_over = {*SPARED, *TAB_TITLES, *(each.title for each in SAMPLES)}
        self.trigger(self.random.choice(sorted(self.window.menus.named.keys() - passed_over)))

    def trigger(self, name):
        self.log[-1] += f" {name}"
        action = self.window.menus.named[name]
        if action.isEnabled() and action.parent().isEnabled():
            action.trigger()

    def undo(self):
        self.trigger(self.random.choice(["Undo", "Undo", "Redo"]))

    def cancel(self):
        self.window.status.cancel.click()

    def press_key(self):
        focus = QApplication.focusWidget()
        if not (isinstance(focus, QAbstractButton)):
            QTest.keyClick(self.window, self.random.choice(KEYS))

    def pause(self):
        end = time.monotonic() + self.random.choice([0.01, 0.05, 0.25])
        while time.monotonic() < end:
            QApplication.processEvents()
            time.sleep(0.002)

    def answer(self):
        dialog = self.dialogs()[-1]
        self.log[-1] += f" {dialog.windowTitle()}"
        if isinstance(dialog, QFileDialog) and dialog.acceptMode() == QFileDialog.AcceptSave:
            name = dialog.findChild(QLineEdit, "fileNameEdit")
            suffix = name.text().rpartition(".")[2]
            folder = self.folder if suffix == "eigenlens" else self.folder / "exports"
            folder.mkdir(exist_ok=True)
            path = folder / f"saved{self.random.randrange(2)}.{suffix}"
            path.unlink(missing_ok=True)
            name.setText(str(path))
            dialog.accept()
        elif isinstance(dialog, QFileDialog) or self.random.random() < 0.15:
            dialog.reject()
        else:
            if isinstance(dialog, QMessageBox) and (refuse := dialog.button(QMessageBox.Discard)):
                refuse.pressed.connect(lambda: self._give_up(dialog.text()))
            self.use_control(dialog)
        if not self.window.isVisible():
            self.close()

    def _give_up(self, question):
        """Only what the question was about."""
        if question.startswith("Save your work"):
            self.witness.release(forms_of(self.session.document))
        else:
            self.witness.release(forms_of_take(self.window.takes.chosen))

    def close(self):
        """Whatever is running, and then start again."""
        self.witness.pieces.clear()
        self._restart()

    def _restart(self):
        self.window.close_without_asking()
        self.window.deleteLater()
        self._start()

    def check_kept(self):
        self.witness.check(self.window)

    def check(self):
        session, explore = self.session, self.window.workspace.explore
        self.check_kept()
        settle(self.window)
        if not (document := session.document):
            return
        assert session.dataset is document.dataset
        if result := session.result:
            wanted = replace(document.recipe, at_least=1)
            assert result.dataset is document.dataset and result.serves(wanted)
            assert np.isin(session.selected, np.arange(document.dataset.n_rows)).all()
            if result.components.seconds < 0.1:
                fresh = reduce(document.dataset, result.recipe).scores[:, :2]
                assert np.allclose(fresh, result.scores[:, :2], atol=1e-6 * np.abs(fresh).max())
            if explore.projection.view.isVisible() and not session.scheduler.cancelled:
                assert explore.projection.view.cloud.result is result
        elif explore.isVisible():
            assert session.fit.problem
        if self.window.workspace.ica.isVisible() and (found := separation_of(session)):
            assert found.channels.dataset is document.dataset
        if self.window.workspace.trajectories.isVisible() and (
            fit := fitting_latents(session).ready
        ):
            assert fit.dataset is document.dataset
