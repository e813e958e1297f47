"""What is open, how it is prepared, and the notes on what was done to it."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QFrame, QLabel, QScrollArea

from engine.data.dataset import Role
from engine.recipe import Gaps, Scale
from engine.words import count
from gui.follow import Follower
from gui.session import Session
from gui.widgets import STRETCH, ElidedLabel, Segmented, boxed, button, column, label, row

WIDTH = 232


class Notes(QScrollArea):
    """Plain sentences that can be selected and copied."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.text: QLabel = label(wrap=True)
        self.text.setProperty("look", "note")
        self.text.setMinimumWidth(1)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWidget(boxed(column(self.text, STRETCH), "scrolled"))

    def set_notes(self, notes: tuple[str, ...]) -> None:
        self.text.setText("\n\n".join(notes) or "Nothing was left out, filled or assumed.")


class Sidebar(QFrame):
    columns_wanted = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("sidebar")
        self.setFixedWidth(WIDTH)
        self._session = session
        self.name = ElidedLabel("title")
        self.shape = label(look="muted", wrap=True)
        self.transposed = QCheckBox("Transpose")
        self.transposed.setToolTip("For files that have one sample in each column")
        self.transposed.clicked.connect(session.toggle_transposed)
        self.restore = button("", session.restore_excluded)
        self.scale = Segmented(
            {Scale.STANDARD: "Standardise", Scale.NONE: "Centre only"},
            (
                "Every column counts the same: PCA of the correlations",
                "Columns keep their units: PCA of the covariances",
            ),
        )
        self.scale.chosen.connect(lambda scale: session.edit("Change Scaling", scale=Scale(scale)))
        self.gaps = Segmented(
            {Gaps.FILL: "Fill gaps", Gaps.DROP: "Drop rows"},
            (
                "Estimate missing cells by iterative PCA",
                "Leave out every row that has a missing cell",
            ),
        )
        self.gaps.chosen.connect(lambda gaps: session.edit("Change Gap Handling", gaps=Gaps(gaps)))
        self.notes = Notes()
        self.setLayout(
            column(
                self.name,
                self.shape,
                2,
                row(button("Columns…", self.columns_wanted.emit), self.transposed, spacing=12),
                self.restore,
                14,
                label("PREPARE", "heading"),
                self.scale,
                self.gaps,
                14,
                label("NOTES", "heading"),
                self.notes,
                margin=14,
            )
        )
        Follower(self, session, self._update)

    def _update(self) -> None:
        document, result = self._session.document, self._session.result
        if not document:
            return
        dataset, recipe = document.dataset, document.recipe
        self.name.setText(dataset.name)
        rows = count(dataset.n_rows, "row")
        if result and len(result.rows) < dataset.n_rows:
            rows = f"{len(result.rows):,} of {rows}"
        measured = len(result.columns) if result else recipe.roles.count(Role.MEASUREMENT)
        self.shape.setText(f"{rows}\n{count(measured, 'measurement')}")
        self.transposed.setChecked(document.upright is not None)
        self.restore.setText(f"Restore {count(len(recipe.excluded), 'excluded row')}")
        self.restore.setVisible(len(recipe.excluded) > 0)
        self.scale.set_value(recipe.scale)
        self.gaps.set_value(recipe.gaps)
        self.notes.set_notes(result.notes if result else dataset.notes)
