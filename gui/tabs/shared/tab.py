"""What the tabs share: a way to open data, and a notice for when there is nothing to draw."""

from collections.abc import Callable
from typing import Protocol

from PySide6.QtWidgets import QPushButton, QStackedWidget, QWidget

from engine.core.options import Options
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.provenance import Provenance
from engine.data.recipe import Scale
from engine.methods.registry import METHODS
from engine.samples import Sample
from gui.model.document import Take
from gui.model.follow import Follower
from gui.model.session import Session
from gui.widgets.controls import CENTRED, button, label
from gui.widgets.layout import STRETCH, column, row


class Opening(Protocol):
    """The ways in which a tab may ask the window for other data."""

    def ask(self) -> None: ...
    def ask_folder(self) -> None: ...
    def record(self) -> None: ...
    def open_sample(self, sample: Sample) -> None: ...
    def open(self, name: str, load: Callable[[Progress], Dataset], scale: Scale = ...) -> None: ...
    def open_take(self, take: Take) -> None: ...
    def read_again(self, source: Provenance, choices: Options) -> None: ...


class Notice(QWidget):
    """A headline, a sentence and some buttons, in the middle of an empty tab."""

    def __init__(self, *buttons: QPushButton) -> None:
        super().__init__()
        self.headline = label(look="title", alignment=CENTRED)
        self.message = label(look="muted", wrap=True, alignment=CENTRED)
        self.message.setFixedWidth(520)
        message, actions = row(STRETCH, self.message, STRETCH), row(STRETCH, *buttons, STRETCH)
        self.setLayout(column(STRETCH, self.headline, message, 4, actions, STRETCH, spacing=10))

    def tell(self, headline: str, message: str) -> None:
        self.headline.setText(headline)
        self.message.setText(message)


class ResultTab(QStackedWidget):
    """Shows `content` while there is a result, and otherwise says why there is none."""

    def __init__(self, session: Session, content: QWidget) -> None:
        super().__init__()
        self._session = session
        self.use_pca = button("Use PCA", lambda: session.set_method("pca"), "primary")
        self.retry = button("Fit again", session.refresh)
        self.notice = Notice(self.retry, self.use_pca)
        self.addWidget(self.notice)
        self.addWidget(content)
        self.setContentsMargins(8, 4, 8, 8)
        Follower(self, session, session.want_result)
        Follower(
            self,
            session,
            self._update,
            lambda: (bool(session.result), session.fit.problem, self.lack()),
        )

    def lack(self) -> str:
        """Why this tab needs PCA of samples rather than this result; empty if it does not."""
        return ""

    def _update(self) -> None:
        problem, cancelled = self._session.fit.problem, self._session.fit.cancelled
        lack, recipe = self.lack(), self._session.recipe
        headline = "Nothing to show yet" if problem else "Fitting…"
        is_matrix = bool(self._session.dataset and self._session.dataset.pairwise)
        if lack:
            headline = f"This tab needs {'samples' if is_matrix else 'PCA'}"
        elif recipe and problem and not cancelled:
            headline = f"{METHODS[recipe.method].title} could not be fitted"
        self.notice.tell(headline, lack or problem)
        self.use_pca.setVisible(
            bool(
                (lack or problem) and recipe and recipe.method != "pca" and not (lack and is_matrix)
            )
        )
        self.retry.setVisible(cancelled)
        self.setCurrentIndex(1 if self._session.result and not lack else 0)
