"""A view of a scene in 2D or 3D: the camera, and the gestures that move it or select in it."""

from dataclasses import replace
from typing import Self

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPolygonF, QWheelEvent
from PySide6.QtWidgets import QToolTip

from gui.model.session import Session
from gui.plots.camera import Camera, Lens
from gui.plots.paint import pen, tint, use_fill
from gui.plots.view import PaintedView
from gui.widgets.clock import FrameClock
from gui.widgets.view_state import ViewState

LIFT_S = 0.55
SPIN_DEG_PER_S = 18.0
ORBIT_DEG_PER_PX = 0.4
CLICK_SLACK_PX = 4


class Stage(PaintedView):
    """Subclasses set `lens` as they draw, and answer `clicked` and `lassoed`."""

    camera_id: str  # under which a project keeps the camera

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.camera = Camera()
        self.lens: Lens | None = None
        self.legend: dict[int, QRectF] = {}  # where each group's entry lies
        self.lasso_mode = False
        self.spinning = False
        self._three_d = False
        self._pressed: QPointF | None = None
        self._last: QPointF | None = None  # set once a press has become a drag
        self._lasso: list[QPointF] = []
        self._clock = FrameClock(self, self._tick)
        self._posed_for: object = None
        if not print_ratio:
            ViewState(session, self, self.camera_id, self._pose, self._strike_pose)

    def _pose(self) -> tuple[float, ...]:
        camera = self.camera
        return camera.yaw_deg, camera.pitch_deg, camera.zoom, *camera.pan

    def _strike_pose(self, pose: tuple[float, ...]) -> None:
        self._posed_for = self.session.result
        self.aim(Camera(self.camera.lift, pose[0], pose[1], pose[2], (pose[3], pose[4])))

    def was_posed_for(self, result: object) -> bool:
        """True, once, if a project's camera awaits `result` and so must not be reset for it."""
        posed = result is self._posed_for
        if result is self.session.result:
            self._posed_for = None
        return posed

    def clicked(self, position: QPointF, extend: bool) -> None:
        """A press and release in one place."""

    def lassoed(self, outline: QPolygonF, extend: bool) -> None:
        """A closed outline was drawn."""

    def group_at(self, position: QPointF) -> int | None:
        return next((code for code, entry in self.legend.items() if entry.contains(position)), None)

    def aim(self, camera: Camera) -> None:
        self.camera = camera
        self.repaint_soon()

    def reset_view(self) -> None:
        self.aim(Camera(self.camera.lift))

    def set_three_d(self, three_d: bool) -> None:
        self._three_d = three_d
        self._clock.start()

    def set_spinning(self, spinning: bool) -> None:
        self.spinning = spinning
        self._clock.start()

    def set_lasso_mode(self, lasso_mode: bool) -> None:
        self.lasso_mode = lasso_mode
        self.viewport().setCursor(
            Qt.CursorShape.CrossCursor if lasso_mode else Qt.CursorShape.ArrowCursor
        )

    def twin(self, print_ratio: float) -> Self:
        twin = super().twin(print_ratio)
        twin.follow(lambda: twin.aim(replace(self.camera, lift=float(self._three_d))), tuple)
        return twin

    def draw_lasso(self, painter: QPainter) -> None:
        if self._lasso:
            use_fill(
                painter, tint(self.theme.accent, 0.1), pen(self.theme.accent, 1.0, dashed=True)
            )
            painter.drawPolygon(QPolygonF(self._lasso), Qt.FillRule.WindingFill)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed, self._last = event.position(), None
        QToolTip.hideText()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position = event.position()
        if self._pressed is None or self.lens is None or not event.buttons():
            super().mouseMoveEvent(event)
            return
        left = bool(event.buttons() & Qt.MouseButton.LeftButton)
        if self._last is None:
            if QLineF(self._pressed, position).length() < CLICK_SLACK_PX:
                return
            self._last = self._pressed
            if left and (self.lasso_mode or event.modifiers() & Qt.KeyboardModifier.ShiftModifier):
                self._lasso = [self._pressed]
        shift, self._last = position - self._last, position
        if self._lasso:
            self._lasso.append(position)
            self.repaint_soon()
        elif left and self._three_d:
            self.aim(self.camera.orbited(*(shift * ORBIT_DEG_PER_PX).toTuple()))
        else:
            self.aim(self.camera.panned(shift.x() / self.lens.scale, shift.y() / self.lens.scale))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        extend = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        outline, self._lasso = self._lasso, []
        was_click = self._pressed is not None and self._last is None
        self._pressed = self._last = None
        if outline:
            self.lassoed(QPolygonF(outline), extend)
        elif was_click and event.button() == Qt.MouseButton.LeftButton:
            self.clicked(event.position(), extend)
        self.repaint_soon()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.lens and self.lens.rect.contains(event.position()):
            self.reset_view()
        else:
            self.mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.lens:
            place = (event.position() - self.lens.rect.center()) / self.lens.scale
            self.aim(self.camera.zoomed(1.0015 ** event.angleDelta().y(), place.x(), place.y()))

    def _tick(self, elapsed_s: float) -> bool:
        camera, goal = self.camera, float(self._three_d)
        if camera.lift != goal:
            lift = camera.lift + (elapsed_s if goal else -elapsed_s) / LIFT_S
            camera = replace(camera, lift=min(max(lift, 0.0), 1.0))
        spinning = self.spinning and self._three_d
        if spinning and self._pressed is None:
            camera = camera.orbited(SPIN_DEG_PER_S * elapsed_s, 0)
        self.aim(camera)
        return spinning or camera.lift != goal
