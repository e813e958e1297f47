"""The cocktail party: who speaks, and how their voices reach the microphones."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QDoubleSpinBox, QGridLayout, QSlider, QWidget

from engine.audio.party import Party, built_in_voices, default_room, random_mixing, read_voice
from engine.errors import InputError
from engine.progress import Progress
from engine.readers import SOUND_SUFFIXES
from gui.files import ask_to_open
from gui.follow import Follower
from gui.party import change_party, is_mixing, party_of
from gui.session import Session
from gui.views.room_plan import RoomPlan
from gui.widgets import STRETCH, Segmented, apply_on_enter, boxed, button, column, label, row

COUNTS = range(2, 6)


class PartyPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._draws = 0
        self.voices = Segmented({count: str(count) for count in COUNTS})
        self.microphones = Segmented({count: str(count) for count in COUNTS})
        self.kind = Segmented({True: "In a room", False: "By a matrix"})
        self.voices.chosen.connect(
            lambda count: self._rearrange(count, max(count, self.microphones.value))
        )
        self.microphones.chosen.connect(
            lambda count: self._rearrange(min(count, self.voices.value), count)
        )
        self.kind.chosen.connect(
            lambda _: self._rearrange(self.voices.value, self.microphones.value)
        )
        self.names = label(look="caption", wrap=True)
        self.own = button("Use my own clips…", self._ask_for_clips, "link")

        self.plan = RoomPlan(session)
        self.echo = QSlider(Qt.Orientation.Horizontal)
        self.echo.setRange(10, 60)
        self.echo.setTracking(False)
        self.echo.setToolTip("RT60 is the time that an echo takes to fade by 60 dB")
        self.echo.setAccessibleName("Reverberation time")
        self.echo_time = label(look="muted")
        self.echo.valueChanged.connect(self._set_echo)
        self.echo.sliderMoved.connect(self._show_echo)
        self._room = boxed(
            column(self.plan, row(label("Echo", "muted"), self.echo, self.echo_time))
        )

        grid = QGridLayout()
        self.cells = {place: self._cell() for place in np.ndindex(COUNTS[-1], COUNTS[-1])}
        self._heads = [
            (label(f"Mic {i + 1}", "muted"), label(chr(ord("A") + i), "muted"))
            for i in range(COUNTS[-1])
        ]
        for (microphone, voice), cell in self.cells.items():
            grid.addWidget(cell, microphone + 1, voice + 1)
            cell.setAccessibleName(f"Voice {chr(ord('A') + voice)} in Mic {microphone + 1}")
        for index, (side, top) in enumerate(self._heads, 1):
            grid.addWidget(side, index, 0)
            grid.addWidget(top, 0, index, Qt.AlignmentFlag.AlignCenter)
        grid.setSpacing(4)
        self.random = button("Random matrix", self._randomise)
        words = label(
            "Each number is how strongly a microphone picks up a voice, with no delay.",
            "caption",
            wrap=True,
        )
        self._matrix = boxed(column(grid, words, row(self.random, STRETCH), STRETCH, spacing=10))

        counts = row(
            label("Voices", "muted"),
            self.voices,
            STRETCH,
            label("Mics", "muted"),
            self.microphones,
            spacing=4,
        )
        self.setLayout(
            column(
                counts,
                self.names,
                row(self.own, STRETCH),
                self.kind,
                self._room,
                self._matrix,
                margin=10,
            )
        )
        Follower(self, session, self._update, lambda: (session.dataset, is_mixing(session)))

    def _cell(self) -> QDoubleSpinBox:
        cell = QDoubleSpinBox(minimum=-9.99, maximum=9.99, singleStep=0.1)
        apply_on_enter(cell)
        cell.setAlignment(Qt.AlignmentFlag.AlignCenter)
        cell.setMinimumWidth(44)
        cell.valueChanged.connect(self._edit_matrix)
        return cell

    def _update(self) -> None:
        party, dataset = party_of(self._session), self._session.dataset
        if not (party and dataset) or is_mixing(self._session):
            return
        n_voices, n_microphones = len(party.voices), len(dataset.columns)
        self.voices.set_value(n_voices)
        self.microphones.set_value(n_microphones)
        self.kind.set_value(party.room is not None)
        self.names.setText(
            "\n".join(f"{chr(ord('A') + i)}  {voice.name}" for i, voice in enumerate(party.voices))
        )
        self._room.setVisible(party.room is not None)
        self._matrix.setVisible(party.mixing is not None)
        if party.room:
            with QSignalBlocker(self.echo):
                self.echo.setValue(round(100 * party.room.rt60_s))
            self._show_echo(self.echo.value())
        for (microphone, voice), cell in self.cells.items():
            used = microphone < n_microphones and voice < n_voices
            cell.setVisible(used)
            if used and party.mixing is not None:
                with QSignalBlocker(cell):
                    cell.setValue(float(party.mixing[microphone, voice]))
        for index, (side, top) in enumerate(self._heads):
            side.setVisible(index < n_microphones)
            top.setVisible(index < n_voices)

    def _change(self, **parts: object) -> None:
        if party := party_of(self._session):
            change_party(self._session, replace(party, **parts))  # type: ignore[arg-type]

    def _rearrange(self, n_voices: int, n_microphones: int, clips: tuple[Path, ...] = ()) -> None:
        """Clips come first, then those who were speaking, then the built-in voices."""
        before, in_room, seed = party_of(self._session), self.kind.value, self._draws

        def plan(progress: Progress) -> Party:
            assert before
            if len(clips) > COUNTS[-1]:
                raise InputError(f"The party has room for {COUNTS[-1]} voices, not {len(clips)}.")
            present = [read_voice(path, progress) for path in clips] + list(before.voices)
            spare = [
                each for each in built_in_voices() if each.name not in {v.name for v in present}
            ]
            voices = tuple((present + spare)[:n_voices])
            if not in_room:
                return Party(voices, random_mixing(n_microphones, n_voices, seed), None)
            room = default_room(n_voices, n_microphones)
            return Party(voices, None, replace(room, rt60_s=(before.room or room).rt60_s))

        change_party(self._session, plan)

    def _ask_for_clips(self) -> None:
        def use(paths: list[Path]) -> None:
            n_voices = max(len(paths), self.voices.value)
            self._rearrange(n_voices, max(n_voices, self.microphones.value), tuple(paths))

        ask_to_open(self, "Choose a clip for each voice", SOUND_SUFFIXES, use)

    def _edit_matrix(self) -> None:
        shape = (self.microphones.value, self.voices.value)
        self._change(
            mixing=np.reshape([self.cells[place].value() for place in np.ndindex(shape)], shape)
        )

    def _randomise(self) -> None:
        self._draws += 1
        self._change(mixing=random_mixing(self.microphones.value, self.voices.value, self._draws))

    def _show_echo(self, hundredths: int) -> None:
        self.echo_time.setText(f"RT60 {hundredths / 100:.2f} s")

    def _set_echo(self, hundredths: int) -> None:
        if self.plan.room:
            self._change(room=replace(self.plan.room, rt60_s=hundredths / 100))
