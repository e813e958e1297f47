"""The projection with its controls: components, colour, tools, overlays and the selection."""

from functools import partial

from PySide6.QtWidgets import QToolButton

from gui.model.analyses import projected_rows
from gui.model.looks import swapped_in
from gui.model.session import Session
from gui.plots.cloud import Cloud, gather
from gui.plots.cloud_view import ScoresView
from gui.plots.export import export_button
from gui.tabs.shared.panels import ColourPicker, reset_tool
from gui.widgets.controls import Picker, Segmented, label, tool
from gui.widgets.layout import STRETCH, Card, boxed, column, row

OVERLAYS = {
    "ellipses": "Group ellipses",
    "arrows": "Biplot arrows",
    "names": "Row names",
    "density": "Density, for crowds",
}


class ProjectionView(ScoresView):
    """The rows as points on the two or three components that the user picked."""

    title, camera_id = "Projection", "explore.camera"

    @property
    def shown(self) -> tuple[int, ...]:
        return self.session.shown_components

    def latest(self) -> Cloud | None:
        session, display = self.session, self.session.display
        result, colouring = session.result, session.colouring
        if not (result and colouring):
            return None
        if max(session.components) >= result.scores.shape[1]:
            return self.cloud
        key = (
            result,
            session.components,
            colouring,
            display.hidden,
            display.ellipses,
            projected_rows(session),
        )
        work = partial(gather, *key)
        return session.derive("cloud", key, lambda _: work()).value


class ProjectionPanel(Card):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        view = self.view = ProjectionView(session)
        self.space = Segmented({False: "2D", True: "3D"}, on_choice=session.set_three_d)
        self.pickers = [
            Picker(f"Component on the {name} axis", 4, partial(self._pick_component, axis))
            for axis, name in enumerate("XYZ")
        ]
        self.flips = [
            tool(session, "flip", f"Flip the {name} axis", partial(self._flip, axis))
            for axis, name in enumerate("XYZ")
        ]
        self._axes = [
            boxed(row(label(name, "muted"), 3, picker, flip, spacing=1))
            for name, picker, flip in zip("XYZ", self.pickers, self.flips, strict=True)
        ]
        self.colour = ColourPicker(session)
        self.colour.setMinimumWidth(90)
        self._colour_caption = label("Colour", "muted")

        self.move_tool = tool(
            session, "move", "Drag to pan or orbit", partial(self._use_lasso, False)
        )
        self.lasso = tool(
            session, "lasso", "Drag to select (L, or hold Shift)", partial(self._use_lasso, True)
        )
        self.lasso.setShortcut("L")
        self.move_tool.setShortcut("M")
        self.spin = tool(session, "spin", "Rotate by itself, in 3D", self._spin)
        self.reset = reset_tool(view)
        self.overlays: dict[str, QToolButton] = {
            name: tool(session, name, tip, partial(self._toggle, name))
            for name, tip in OVERLAYS.items()
        }
        for switch in (self.move_tool, self.lasso, self.spin, *self.overlays.values()):
            switch.setCheckable(True)
        self.export = export_button(session, lambda: view)
        self._use_lasso(False)

        gestures = (self.move_tool, self.lasso, 8, self.reset, self.spin)
        tools = column(*gestures, 8, *self.overlays.values(), STRETCH, spacing=2)
        colour = (self._colour_caption, self.colour)
        top = row(self.space, 2, *self._axes, STRETCH, *colour, self.export)
        self.stack(top, row(tools, view, spacing=2))
        self.follow(
            self._list_components,
            lambda: session.result and (session.result.prefix, session.result.n_components),
        )
        self.follow(self._update)

    def _list_components(self) -> None:
        if result := self._session.result:
            names = [result.component_name(each) for each in range(result.n_components)]
            for picker in self.pickers:
                picker.set_items(names)
                picker.make_room_for(names[-1])

    def _update(self) -> None:
        session, shown = self._session, self._session.shown_components
        has_depth = bool(session.result and session.result.most_components >= 3)
        self.space.buttons[True].setEnabled(
            has_depth if not session.principal else len(session.components) == 3
        )
        self.overlays["arrows"].setEnabled(session.linear is not None)
        self.space.set_value(len(shown) == 3)
        long_names = self.pickers[0].minimumWidth() > self.pickers[0].sizeHint().width()
        self._colour_caption.setVisible(not (long_names and len(shown) == 3))
        for axis, group in enumerate(self._axes):
            group.setVisible(axis < len(shown))
        for picker, component in zip(self.pickers, shown, strict=False):
            picker.setCurrentIndex(component)
        for name, switch in self.overlays.items():
            switch.setChecked(getattr(session.display, name))
        self.spin.setEnabled(len(session.components) == 3)
        self.spin.setChecked(self.view.spinning and len(shown) == 3)
        drag = "Drag to orbit, right-drag to pan" if len(shown) == 3 else "Drag to pan"
        lasso = "Drag around points to select; Ctrl adds" if self.view.lasso_mode else ""
        self.view.setStatusTip(lasso or f"{drag}, scroll to zoom, Shift-drag to select")

    def _pick_component(self, axis: int, component: int) -> None:
        self._session.show(components=swapped_in(self._session.components, axis, component))

    def _flip(self, axis: int) -> None:
        self._session.flip(self._session.components[axis])

    def _toggle(self, name: str) -> None:
        self._session.show(**{name: self.overlays[name].isChecked()})

    def _use_lasso(self, lasso: bool) -> None:
        self.view.set_lasso_mode(lasso)
        self.lasso.setChecked(lasso)
        self.move_tool.setChecked(not lasso)
        if self.isVisible():
            self._update()

    def _spin(self) -> None:
        self.view.set_spinning(self.spin.isChecked())
        self._session.show(three_d=True)
