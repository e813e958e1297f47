"""Records from an input device, with a level meter for each channel."""

import threading
from functools import cache, partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QProgressBar, QSpinBox, QWidget

from engine.core.wording import count
from engine.data.dataset import Dataset
from gui.audio.devices import Device, SoundError, input_devices
from gui.audio.recorder import Recorder
from gui.model.document import Take
from gui.model.session import Session
from gui.tabs.separate.listening import ask_to_save_original, clock_text
from gui.widgets.clock import FrameClock
from gui.widgets.controls import Picker, button, label
from gui.widgets.layout import STRETCH, boxed, column, row

MAX_CHANNELS = 8
METER_RANGE_DB = 60
METER_FALL_DB_PER_S = 40
ADVICE = "Use one microphone for each speaker, and record at least ten seconds."
UNSAVED = "The recording is not saved yet. To keep it, choose Export, then Original Recording."


def _offer_to_save(session: Session, window: QWidget) -> None:
    """Unlike all other data, a recording has no file to be opened from again."""
    session.announced.emit(UNSAVED)
    ask_to_save_original(session, window)


class RecordDialog(QDialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Record")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(440)
        self._session, self._window = session, parent
        self._recorder: Recorder | None = None
        self._take: Take | None = None
        self._devices: list[Device] = []
        self.device = Picker("Input device", 24, lambda _: self._listen())
        self.channels = QSpinBox(minimum=1, maximum=MAX_CHANNELS, value=2)
        self.channels.setKeyboardTracking(False)
        self.channels.setAccessibleName("Channels")
        self.channels.valueChanged.connect(lambda _: self._listen())
        self.meters = [
            QProgressBar(maximum=10 * METER_RANGE_DB, textVisible=False)
            for _ in range(MAX_CHANNELS)
        ]
        self._form = QFormLayout(verticalSpacing=8)
        self._form.addRow("Device", self.device)
        self._form.addRow("Channels", self.channels)
        for index, meter in enumerate(self.meters):
            meter.setAccessibleName(f"Level of Mic {index + 1}")
            self._form.addRow(f"Mic {index + 1}", boxed(row(meter, margin=7)))
        self.message = label(ADVICE, "caption", wrap=True)
        self.time = label(look="title")
        self.record = button("Record", self._toggle, "primary")
        self.record.setDefault(True)
        self.close_button = button("Close", self.reject)
        buttons = row(self.time, STRETCH, self.close_button, self.record)
        self.setLayout(column(self._form, self.message, STRETCH, buttons, margin=16, spacing=12))
        self._clock = FrameClock(self, self._tick)
        self.finished.connect(self._finish)
        session.closing.connect(self.reject)
        session.playhead.halted.emit()  # or the microphones would pick it up
        self._listen()
        self.record.setFocus()

    @property
    def _recording(self) -> bool:
        return self._take is not None

    def _listen(self) -> None:
        """Open the chosen device, so that the meters move before recording starts."""
        self._close()
        try:
            if not self._devices:
                self._devices = input_devices()
                self.device.set_items([each.name for each in self._devices])
            if not self._devices:
                raise SoundError("No input device was found. Connect one, and open this again.")
            device = self._devices[self.device.currentIndex()]
            recorder = Recorder(device, min(self.channels.value(), device.channels))
            recorder.open()
        except SoundError as error:
            self.message.setText(str(error))
        else:
            self._recorder = recorder
            self.message.setText(ADVICE)
        n_open = len(self._recorder.levels) if self._recorder else 0
        for index in range(MAX_CHANNELS):
            self._form.setRowVisible(self._form.rowCount() - MAX_CHANNELS + index, index < n_open)
        if 0 < n_open < self.channels.value():
            self.message.setText(f"This device has only {count(n_open, 'channel')}. {ADVICE}")
        self.record.setEnabled(self._recorder is not None)
        self._clock.start()

    def _tick(self, elapsed_s: float) -> bool:
        if not self._recorder:
            return False
        levels = np.asarray(self._recorder.levels)
        above_floor_db = 20 * np.log10(np.maximum(levels, 1e-9)) + METER_RANGE_DB
        for meter, level_db in zip(
            self.meters, above_floor_db.clip(0, METER_RANGE_DB), strict=False
        ):
            meter.setValue(
                round(max(10 * level_db, meter.value() - 10 * METER_FALL_DB_PER_S * elapsed_s))
            )
        if levels.max() >= 0.999:
            self.message.setText("The input is clipping. Turn its gain down.")
        if self._recording:
            self.time.setText(clock_text(self._recorder.seconds))
        if problem := self._recorder.problem:
            self.message.setText(problem + " What was recorded is kept." * self._recording)
            self.record.setEnabled(self._recording)
        elif self._recording and not self._recorder.recording:
            self.message.setText("The recording is as long as it can be, and has stopped.")
        return True

    def _toggle(self) -> None:
        if self._recording:
            self.accept()
        elif self._recorder:
            try:
                self._recorder.start()
            except SoundError as error:
                self.message.setText(str(error))
                return
            self.close_button.hide()
            so_far = self._recorder.so_far
            self._take = Take("Recording", lambda _: so_far(), arriving=True)
            self._session.takes.hold(self._take)
            self.record.setText("Stop and open")
            self.device.setEnabled(False)
            self.channels.setEnabled(False)

    def _finish(self) -> None:
        """However the dialog ends, what was recorded is kept."""
        recorder, self._recorder = self._recorder, None
        if recorder and (take := self._take):
            session, lock = self._session, threading.Lock()

            @cache  # the recorder hands over only once, and opening may be cancelled
            def stop() -> Dataset:
                try:
                    return recorder.stop()
                finally:
                    recorder.close()

            def collect(_: object) -> Dataset:
                with lock:
                    return stop()

            take.collect, take.arriving, take.document = collect, False, None
            (session.takes.hold if recorder.seconds else session.takes.drop)(take)
            session.open_take(take, partial(_offer_to_save, session, self._window))
        elif recorder:
            recorder.close()

    def _close(self) -> None:
        if self._recorder:
            self._recorder.close()
        self._recorder = None
