"""The row on show, in one of three forms, with the ways to choose it."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSpinBox, QStackedWidget

from engine.data.images import Shape, possible_shapes, shape_text
from engine.data.spectra import spectral_axis
from gui.model.follow import Follower, Same
from gui.model.session import Session
from gui.plots.export import export_button
from gui.plots.thumbnails import session_pixels
from gui.plots.view import PlotView
from gui.tabs.reconstruct.plots import RebuiltCurves, RebuiltImages, RebuiltTable
from gui.tabs.shared.rebuilding import row_labels, show_row, shown_row, step_row
from gui.widgets.controls import (
    Card,
    ElidedLabel,
    Picker,
    Segmented,
    apply_on_enter,
    label,
    row,
    tool,
)
from gui.widgets.view_state import keep_control

FORMS: dict[type[PlotView], str] = {
    RebuiltImages: "Image",
    RebuiltCurves: "Curve",
    RebuiltTable: "Table",
}


class RebuiltRowPanel(Card):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._views: dict[type[PlotView], PlotView] = {}
        self._stack = QStackedWidget()
        self._shapes: list[Shape] = []
        self.previous = tool(session, "previous", "Previous row", lambda: step_row(session, -1))
        self.next = tool(session, "next", "Next row", lambda: step_row(session, 1))
        for stepper in (self.previous, self.next):
            stepper.setAutoRepeat(True)
        self.number = QSpinBox(minimum=1)
        self.number.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.number.setAccessibleName("The row on show")
        self.number.setFixedWidth(74)
        apply_on_enter(self.number)
        self.number.valueChanged.connect(self._go_to)
        self.name = ElidedLabel("muted")
        self.shape = Picker("The rows' shape as images, height by width", 11, self._pick_shape)
        self.form = Segmented(FORMS)
        self.form.chosen.connect(self._show_form)
        keep_control(session, "reconstruct.form", self.form, "image curve table")
        self.export = export_button(session, lambda: self.view)
        stepping = row(self.previous, self.number, self.next, spacing=2)
        tools = row(4, label("Row", "muted"), stepping, self.name, self.shape, self.form)
        tools.addWidget(self.export)
        tools.setStretchFactor(self.name, 1)
        self.stack(tools, self._stack)
        Follower(
            self,
            session,
            self._suit_the_data,
            lambda: (
                Same(session.principal and session.principal.preprocessed),
                session.display.image_shape,
            ),
        )
        Follower(
            self,
            session,
            self._name_row,
            lambda: (session.principal, shown_row(session), Same(session.selected)),
        )

    @property
    def view(self) -> PlotView:
        return self._views[self.form.value]

    def _go_to(self, number: int) -> None:
        if number == shown_row(self._session):  # the down arrow must pass over excluded rows too
            step_row(self._session, -1)
        else:
            show_row(self._session, number - 1)

    def _name_row(self) -> None:
        session, shown = self._session, shown_row(self._session)
        if not session.principal:
            return
        with QSignalBlocker(self.number):
            self.number.setMaximum(session.principal.dataset.n_rows)
            self.number.setValue(shown + 1)
        several = f"one of {len(session.selected):,} selected" if len(session.selected) > 1 else ""
        self.name.setText(" · ".join(filter(None, [*row_labels(session, [shown]), several])))

    def _suit_the_data(self) -> None:
        if not (result := self._session.principal):
            return
        pixels = session_pixels(self._session)
        shapes = possible_shapes(result.dataset, result.recipe.roles)
        self._shapes = [(), *dict.fromkeys([*shapes, *([pixels.shape] if pixels else [])])]
        self.shape.set_items(["Not images", *map(shape_text, self._shapes[1:])])
        self.shape.setCurrentIndex(self._shapes.index(pixels.shape if pixels else ()))
        self.shape.view().setMinimumWidth(self.shape.view().sizeHintForColumn(0) + 24)
        self.shape.setVisible(len(self._shapes) > 1)
        self.form.buttons[RebuiltImages].setVisible(pixels is not None)
        if pixels:
            self._show_form(RebuiltImages)
        else:
            self._show_form(RebuiltCurves if spectral_axis(result.columns) else RebuiltTable)

    def _pick_shape(self, index: int) -> None:
        self._session.show(image_shape=self._shapes[index])

    def _show_form(self, form: type[PlotView]) -> None:
        if form not in self._views:
            self._views[form] = form(self._session)
            self._stack.addWidget(self._views[form])
        self.form.set_value(form)
        self._stack.setCurrentWidget(self.view)
