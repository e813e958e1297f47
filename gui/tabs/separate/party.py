"""The cocktail party: who speaks, and how their voices reach the microphones."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter
from PySide6.QtWidgets import QDoubleSpinBox, QGridLayout

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.readers import SOUND_SUFFIXES
from engine.samples import stage_party
from engine.samples.party import Party, built_in_voices, random_mixing, read_voice
from engine.signals.room_simulation import Room, default_room
from gui.model.session import Session
from gui.plots.paint import draw_border, pen, use_fill
from gui.plots.scales import ticks
from gui.plots.text import MIDDLE, draw_caption, draw_text, use_text
from gui.plots.view import PaintedView
from gui.widgets.controls import (
    CENTRED,
    Segmented,
    apply_on_enter,
    button,
    label,
    set_quietly,
    slider,
)
from gui.widgets.files import ask_to_open
from gui.widgets.layout import STRETCH, Panel, boxed, column, row

WALL_GAP_M = 0.15
GRAB_PX = 14
COUNTS = range(2, 6)


def party_of(session: Session) -> Party | None:
    signal = session.dataset.signal if session.dataset else None
    return signal.header if signal and isinstance(signal.header, Party) else None


def is_mixing(session: Session) -> bool:
    """Meanwhile the controls show what was asked for; afterwards, what there is."""
    return session.jobs.running("load")


def change_party(session: Session, party: Party | Callable[[Progress], Party]) -> None:
    """Mix it anew. If the last one was separated, so is this one."""
    plan = party if callable(party) else lambda _: party
    session.remake("Change Party", partial(stage_party, plan))


class RoomPlan(PaintedView):
    """The cocktail party's room from above, with speakers and microphones to drag."""

    title = "Room"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.room: Room | None = None
        self._floor = QRectF()
        self._held: int | None = None  # speakers first, then microphones
        self.follow(self._gather, lambda: (session.dataset, is_mixing(session)))

    def _gather(self) -> None:
        if self._held is None and (self.room is None or not is_mixing(self.session)):
            party = party_of(self.session)
            self.room = party.room if party else None
        self.repaint_soon()

    def spots(self) -> list[QPointF]:
        """Where the speakers, then the microphones, are drawn."""
        if not self.room:
            return []
        pixels = self._floor.width() / self.room.size_m[0]
        places = (*self.room.speakers_m, *self.room.microphones_m)
        return [self._floor.bottomLeft() + QPointF(x, -y) * pixels for x, y in places]

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        room, theme = self.room, self.theme
        if not room:
            return
        width_m, depth_m = room.size_m
        caption = f"{width_m:g} × {depth_m:g} m. Drag the voices (letters) and mics (numbers)."
        rect = draw_caption(painter, rect, caption, theme).adjusted(3, 3, -3, -3)
        pixels = min(rect.width() / width_m, rect.height() / depth_m)
        floor = self._floor = QRectF(0, 0, width_m * pixels, depth_m * pixels)
        floor.moveCenter(rect.center())
        painter.setPen(pen(theme.grid))
        for x in floor.left() + ticks(0, width_m, 1) * pixels:
            painter.drawLine(QLineF(x, floor.top(), x, floor.bottom()))
        for y in floor.bottom() - ticks(0, depth_m, 1) * pixels:
            painter.drawLine(QLineF(floor.left(), y, floor.right(), y))
        draw_border(painter, floor, theme.faint, 2.5)
        n_speakers = len(room.speakers_m)
        for index, spot in enumerate(self.spots()):
            speaker = index < n_speakers
            use_fill(painter, theme.accent if speaker else theme.text, pen(theme.surface))
            reach = theme.text_px * (0.95 if speaker else 0.58)
            corner = reach if speaker else 2
            box = QRectF(spot, spot).adjusted(-reach, -reach, reach, reach)
            painter.drawRoundedRect(box, corner, corner)
            use_text(painter, theme.font(bold=True, step=0 if speaker else -3), theme.surface)
            name = chr(ord("A") + index) if speaker else str(index - n_speakers + 1)
            draw_text(painter, spot.x(), spot.y(), name, MIDDLE)

    def _spot_at(self, position: QPointF) -> int | None:
        gaps = [QLineF(spot, position).length() for spot in self.spots()]
        return gaps.index(min(gaps)) if gaps and min(gaps) <= GRAB_PX else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._held = self._spot_at(event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        room = self.room
        if self._held is None or not room:
            over = self._spot_at(event.position()) is not None
            shapes = Qt.CursorShape
            self.viewport().setCursor(shapes.OpenHandCursor if over else shapes.ArrowCursor)
            return
        from_corner = event.position() - self._floor.bottomLeft()
        offset = from_corner * room.size_m[0] / self._floor.width()
        x, y = (
            round(min(max(value, WALL_GAP_M), size - WALL_GAP_M), 2)
            for value, size in zip((offset.x(), -offset.y()), room.size_m, strict=True)
        )
        places, split = [*room.speakers_m, *room.microphones_m], len(room.speakers_m)
        places[self._held] = (x, y)
        self.room = replace(
            room, speakers_m=tuple(places[:split]), microphones_m=tuple(places[split:])
        )
        self.repaint_soon()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        held, self._held, party = self._held, None, party_of(self.session)
        if held is not None and party and self.room != party.room:
            change_party(self.session, replace(party, room=self.room))


class PartyPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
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
        self.echo = slider(
            "Reverberation time", self._set_echo, minimum=10, maximum=60, tracking=False
        )
        self.echo.setToolTip("RT60 is the time that an echo takes to fade by 60 dB")
        self.echo_time = label(look="muted")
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
            grid.addWidget(top, 0, index, CENTRED)
        grid.setSpacing(4)
        self.random = button("Random matrix", self._randomise)
        words = label(
            "Each number is how strongly a microphone picks up a voice, with no delay.",
            "caption",
            wrap=True,
        )
        self._matrix = boxed(column(grid, words, row(self.random, STRETCH), STRETCH, spacing=10))

        voices = (label("Voices", "muted"), self.voices)
        counts = row(*voices, STRETCH, label("Mics", "muted"), self.microphones, spacing=4)
        mixing = (self.kind, self._room, self._matrix)
        self.setLayout(column(counts, self.names, row(self.own, STRETCH), *mixing, margin=10))
        self.follow(self._update, lambda: (session.dataset, is_mixing(session)))

    def _cell(self) -> QDoubleSpinBox:
        cell = QDoubleSpinBox(minimum=-9.99, maximum=9.99, singleStep=0.1)
        apply_on_enter(cell)
        cell.setAlignment(CENTRED)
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
            set_quietly(self.echo, round(100 * party.room.rt60_s))
            self._show_echo(self.echo.value())
        for (microphone, voice), cell in self.cells.items():
            used = microphone < n_microphones and voice < n_voices
            cell.setVisible(used)
            if used and party.mixing is not None:
                set_quietly(cell, float(party.mixing[microphone, voice]))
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
            taken = {each.name for each in present}
            spare = [each for each in built_in_voices() if each.name not in taken]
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
        values = [self.cells[place].value() for place in np.ndindex(shape)]
        self._change(mixing=np.reshape(values, shape))

    def _randomise(self) -> None:
        self._draws += 1
        self._change(mixing=random_mixing(self.microphones.value, self.voices.value, self._draws))

    def _show_echo(self, hundredths: int) -> None:
        self.echo_time.setText(f"RT60 {hundredths / 100:.2f} s")

    def _set_echo(self, hundredths: int) -> None:
        if self.plan.room:
            self._change(room=replace(self.plan.room, rt60_s=hundredths / 100))
