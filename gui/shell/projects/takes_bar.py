"""Leads back to the unsaved recordings, captures and pasted cells that are out of sight."""

from functools import partial

from PySide6.QtWidgets import QFrame, QSizePolicy

from gui.model.document import Take
from gui.model.follow import Follower
from gui.model.session import Session
from gui.shell.projects.controller import ProjectController
from gui.widgets.controls import ElidedLabel, Picker, button
from gui.widgets.layout import row


class TakesBar(QFrame):
    def __init__(self, session: Session, project_controller: ProjectController) -> None:
        super().__init__()
        self._session = session
        self._listed: list[Take] = []
        self.setObjectName("offer")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.text = ElidedLabel()
        self.which = Picker("Unsaved data", 28, lambda _: self._suit_choice())
        self.open = button("Open", lambda: project_controller.open_take(self.chosen), "primary")
        self.save = button("Save…", lambda: project_controller.save_take(self.chosen))
        self.discard = button("Discard…", lambda: project_controller.discard_take(self.chosen))
        content = row(6, self.text, self.which, self.open, self.save, self.discard, margin=6)
        content.setStretchFactor(self.text, 1)
        self.setLayout(content)
        self.hide()
        follower = Follower(self, session, self._list, self._inputs)
        session.changed.connect(partial(follower.catch_up, even_if_hidden=True))

    @property
    def chosen(self) -> Take:
        return self._listed[self.which.currentIndex()]

    def _inputs(self) -> tuple[list[Take], Take | None]:
        """The takes to list, newest first, and the one that the open work is on."""
        document = self._session.document
        current = document.backing.take if document else None
        in_sight = current if document and not document.before_trials else None
        takes = [each for each in self._session.takes if not (each.arriving or each is in_sight)]
        return takes[::-1], current

    def _list(self) -> None:
        self._listed = self._inputs()[0]
        titles = [f"{each.name} ({each.began})" for each in self._listed]
        self.which.set_items(titles)
        self.which.setVisible(len(titles) > 1)
        if titles:
            several = f"{len(titles)} sets of data are kept here until you save or discard them."
            one = f"{titles[0]} is kept here until you save or discard it."
            self.text.setText(f"Not saved yet: {several if len(titles) > 1 else one}")
            self._suit_choice()
        self.setVisible(bool(titles))

    def _suit_choice(self) -> None:
        self.discard.setEnabled(self.chosen is not self._inputs()[1])  # trials on show need it
