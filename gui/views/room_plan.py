"""The cocktail party's room from above, with speakers and microphones to drag."""

from dataclasses import replace

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter

from engine.audio.party import Room
from gui.party import change_party, is_mixing, party_of
from gui.plot.paint import MIDDLE, draw_caption, draw_text, pen, ticks, use_text
from gui.plot.view import PaintedView
from gui.session import Session

WALL_GAP_M = 0.15
GRAB_PX = 14


class RoomPlan(PaintedView):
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
        painter.setPen(pen(theme.faint, 2.5))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(floor)
        n_speakers = len(room.speakers_m)
        for index, spot in enumerate(self.spots()):
            speaker = index < n_speakers
            painter.setPen(pen(theme.surface))
            painter.setBrush(QColor(theme.accent if speaker else theme.text))
            reach = theme.text_px * (0.95 if speaker else 0.58)
            corner = reach if speaker else 2
            painter.drawRoundedRect(
                QRectF(spot, spot).adjusted(-reach, -reach, reach, reach), corner, corner
            )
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
        offset = (
            (event.position() - self._floor.bottomLeft()) * room.size_m[0] / self._floor.width()
        )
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
