"""The Compare tab: two to four methods side by side, with one selection."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from gui.comparing import MOST_PANES, add_pane, contenders, show_in_explore
from gui.follow import Follower
from gui.panels.colour_picker import ColourPicker
from gui.panels.compare_pane import ComparePane
from gui.session import Session
from gui.widgets import STRETCH, boxed, button, column, label, row


class CompareTab(QWidget):
    def __init__(self, session: Session, turn_to_explore: Callable[[], None]) -> None:
        super().__init__()
        self._session, self._turn_to_explore = session, turn_to_explore
        self.panes: list[ComparePane] = []
        self.add = button("Add a method", partial(add_pane, session))
        self.colour = ColourPicker(session)
        hint = label("Shift-drag in one picture to select the same rows in all.", "muted")
        self._grid = QGridLayout()
        self._grid.setSpacing(8)
        fourth = button("Add a fourth method", partial(add_pane, session), "link")
        self._vacancy = boxed(column(STRETCH, row(STRETCH, fourth, STRETCH), STRETCH), "vacancy")
        self._grid.addWidget(self._vacancy, 1, 1)
        top = row(self.add, 6, hint, STRETCH, label("Colour", "muted"), self.colour)
        layout = column(top, self._grid, spacing=8)
        layout.setStretchFactor(self._grid, 1)
        layout.setContentsMargins(8, 4, 8, 8)
        self.setLayout(layout)
        Follower(self, session, self._arrange, lambda: len(contenders(session)))

    def _arrange(self) -> None:
        wanted = len(contenders(self._session))
        while len(self.panes) < wanted:
            self.panes.append(ComparePane(self._session, len(self.panes), self._explore))
            self._grid.addWidget(self.panes[-1], *divmod(len(self.panes) - 1, 2))
        for index, pane in enumerate(self.panes):
            pane.setVisible(index < wanted)
            pane.set_low(wanted > 2)
        self._vacancy.setVisible(wanted == MOST_PANES - 1)
        for line in range(2):
            self._grid.setColumnStretch(line, 1)
            self._grid.setRowStretch(line, int(wanted > 2 * line))
        self.add.setEnabled(wanted < MOST_PANES)

    def _explore(self, pane: int) -> None:
        show_in_explore(self._session, pane)
        self._turn_to_explore()
