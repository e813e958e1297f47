"""Beside the rebuilt row: the components as images, a walk along them, and the nearest rows."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QGridLayout, QScrollArea, QSlider, QWidget

from gui.follow import Follower
from gui.panels.export_button import export_button
from gui.rebuilding import choices_of, choose
from gui.session import Session
from gui.views.component_images import ComponentImages, page_count, shown_page
from gui.views.nearest_rows import NearestRows
from gui.views.walked_image import WalkedImage
from gui.widgets import STRETCH, Segmented, boxed, button, column, label, row, tool

MOST_WALKED = 50
MOST_DEVIATIONS = 4
TICKS_PER_DEVIATION = 10


class ComponentsPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.view = ComponentImages(session)
        self.previous = tool(session, "previous", "Earlier components", lambda: self._turn(-1))
        self.next = tool(session, "next", "Later components", lambda: self._turn(1))
        self.page = label(look="muted")
        self.export = export_button(session, lambda: self.view)
        tools = row(self.previous, self.page, self.next, STRETCH, self.export)
        self.setLayout(column(tools, self.view, margin=8, spacing=2))
        Follower(self, session, self._update, lambda: (session.linear, shown_page(session)))

    def _turn(self, offset: int) -> None:
        choose(self._session, page=shown_page(self._session) + offset)

    def _update(self) -> None:
        if result := self._session.linear:
            page, pages = shown_page(self._session), page_count(result)
            self.page.setText(f"Page {page + 1} of {pages}")
            for each in (self.previous, self.page, self.next):
                each.setVisible(pages > 1)
            self.previous.setEnabled(page > 0)
            self.next.setEnabled(page + 1 < pages)


class WalkPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.view = WalkedImage(session)
        self.start = Segmented({False: "From the mean", True: "From this row"})
        self.start.chosen.connect(lambda from_row: choose(session, walk_from_row=from_row))
        self.reset = button("Reset", lambda: choose(session, steps=()), "link")
        self.export = export_button(session, lambda: self.view)
        self.sliders = [QSlider(Qt.Orientation.Horizontal) for _ in range(MOST_WALKED)]
        self._lines = [(label(), slider, label(look="muted")) for slider in self.sliders]
        grid = QGridLayout()
        grid.setVerticalSpacing(4)
        grid.setContentsMargins(4, 0, 8, 0)
        grid.setAlignment(Qt.AlignmentFlag.AlignTop)
        for line, (name, slider, value) in enumerate(self._lines):
            reach = MOST_DEVIATIONS * TICKS_PER_DEVIATION
            slider.setRange(-reach, reach)
            slider.valueChanged.connect(self._walk)
            value.setFixedWidth(54)
            value.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            for place, widget in enumerate((name, slider, value)):
                grid.addWidget(widget, line, place)
        scroller = QScrollArea(widgetResizable=True)
        scroller.setWidget(boxed(grid, "scrolled"))
        layout = column(
            row(self.start, self.reset, STRETCH, self.export), self.view, scroller, margin=8
        )
        layout.setStretchFactor(self.view, 5)
        layout.setStretchFactor(scroller, 4)
        self.setLayout(layout)
        Follower(self, session, self._update, lambda: (session.principal, choices_of(session)))

    def _walk(self) -> None:
        steps = tuple(slider.value() / TICKS_PER_DEVIATION for slider in self.sliders)
        choose(self._session, steps=steps)

    def _update(self) -> None:
        if not (result := self._session.principal):
            return
        choices = choices_of(self._session)
        self.start.set_value(choices.walk_from_row)
        steps = choices.steps or (0.0,) * MOST_WALKED
        for index, ((name, slider, value), step) in enumerate(zip(self._lines, steps, strict=True)):
            for widget in (name, slider, value):
                widget.setVisible(index < result.n_components)
            name.setText(result.component_name(index))
            slider.setAccessibleName(f"Walk along {name.text()}")
            with QSignalBlocker(slider):
                slider.setValue(round(step * TICKS_PER_DEVIATION))
            value.setText(f"{step:+.1f} SD".replace("-", "−") if step else "0 SD")


class NearestPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.view = NearestRows(session)
        self.export = export_button(session, lambda: self.view)
        tools = row(4, label("Click a row to select it", "muted"), STRETCH, self.export, spacing=0)
        self.setLayout(column(tools, self.view, margin=8, spacing=2))
