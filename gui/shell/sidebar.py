"""What is open, how it is prepared, and the notes on what was done to it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, QSize, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QFrame, QLayout, QScrollArea, QSizePolicy

from engine.analysis.choosing_k import k_note
from engine.core.notes import About, is_about
from engine.core.wording import count, listing
from engine.data.dataset import Dataset, Role
from engine.methods.result import Result
from gui.model.analyses import projecting, suggestions
from gui.model.descriptions import describe_rows
from gui.model.follow import Follower
from gui.model.session import Session
from gui.shell.checks import checks_of
from gui.shell.new_rows import ask_to_project, remove_projected
from gui.tabs.separate.settings import SeparationSettings
from gui.tabs.separate.state import separation_of
from gui.tabs.shared.settings import FitSettings
from gui.widgets.controls import ElidedLabel, button, label
from gui.widgets.layout import STRETCH, boxed, column, row
from gui.widgets.lazy import Lazy

if TYPE_CHECKING:
    from engine.trials.latents import Latents
    from gui.tabs.trajectories.details import LatentSettings

WIDTH, MARGIN = 232, 14
NOTES_HEIGHT = 96  # the least: before the notes get less, the controls scroll


class Controls(QScrollArea):
    """As tall as its content where there is room, and never squeezed where there is not."""

    def __init__(self, layout: QLayout) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self._content = boxed(layout, "scrolled")
        self._content.setFixedWidth(WIDTH - 2 * MARGIN)
        self.setWidget(self._content)

    def sizeHint(self) -> QSize:
        return QSize(self._content.width(), self._content.heightForWidth(self._content.width()))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self.updateGeometry()
        return super().eventFilter(watched, event)


class Notes(QScrollArea):
    """What a method warns of, and behind a count the plain notes. Both can be copied."""

    def __init__(self, on_restore: Callable[[], None]) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.warnings, self.text = label(look="note", wrap=True), label(look="note", wrap=True)
        for each in (self.warnings, self.text):
            each.setMinimumWidth(1)
            each.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._plain: list[str] = []
        self._unfolded = False
        self.fold = button("", self._toggle, "link", "What was left out, filled or assumed")
        self.dismissed = button("", on_restore, "link")
        parts = (self.warnings, row(self.dismissed, STRETCH), row(self.fold, STRETCH), self.text)
        self.setWidget(content := boxed(column(*parts, STRETCH), "scrolled"))
        content.setFixedWidth(WIDTH - 2 * MARGIN)
        self.setMinimumHeight(NOTES_HEIGHT)

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def set_notes(self, warnings: list[str], plain: list[str], checks: int, dismissed: int) -> None:
        nothing = "Nothing was left out, filled or assumed." * (not (plain or checks))
        self.warnings.setText("\n\n".join(warnings) or nothing)
        self.warnings.setVisible(bool(self.warnings.text()))
        self.dismissed.setText(f"Show {count(dismissed, 'dismissed check')}")
        self.dismissed.setVisible(dismissed > 0)
        self._plain = plain
        self._show_plain()

    def _toggle(self) -> None:
        self._unfolded = not self._unfolded
        self._show_plain()

    def _show_plain(self) -> None:
        verb = "Hide" if self._unfolded else "Show"
        self.fold.setText(f"{verb} {count(len(self._plain), 'note')} on the data")
        self.fold.setVisible(bool(self._plain))
        self.text.setText("\n\n".join(self._plain))
        self.text.setVisible(self._unfolded and bool(self._plain))


def _plain(notes: tuple[str, ...], dataset: Dataset, result: Result | None) -> list[str]:
    """Those on reading and preparing. A recording's own, as on clipping, are mostly warnings."""
    own = result.components.notes if result else ()
    before_fit = {*(result or dataset).notes} - {*(dataset.notes if dataset.signal else ())}
    return [
        note
        for note in notes
        if (note in before_fit or is_about(note, About.CHANGE))
        and not (note in own or is_about(note, About.SIMULATION))
    ]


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
        self.project = button(
            "", self._project_or_remove, tip="See new rows on these axes, without refitting"
        )
        self.fit = FitSettings(session)
        self.separation = SeparationSettings(session)
        self.latents = Lazy(self._build_latent_settings)
        self.latents.hide()
        self._separating = self._tracing = self._comparing = False
        self.notes = Notes(lambda: session.revise("Show Checks", dismissed=frozenset()))
        self.controls = Controls(
            column(
                self.name,
                self.shape,
                2,
                row(button("Columns…", self.columns_wanted.emit), self.transposed, spacing=12),
                self.restore,
                12,
                self.fit,
                self.project,
                self.separation,
                self.latents,
            )
        )
        layout = column(self.controls, 12, label("NOTES", "heading"), self.notes)
        layout.setStretchFactor(self.notes, 1)
        layout.setContentsMargins(MARGIN, MARGIN, 1, 8)  # scroll bars take the right margin
        self.setLayout(layout)
        Follower(self, session, self._update)

    def _build_latent_settings(self) -> "LatentSettings":
        from gui.tabs.trajectories.details import LatentSettings

        return LatentSettings(self._session)

    def set_tasks(self, separating: bool, tracing: bool, comparing: bool) -> None:
        """Whether a recording, trials, and a comparison get their own controls and notes."""
        self._separating, self._tracing, self._comparing = separating, tracing, comparing
        self._update()

    def _update(self) -> None:
        document, result = self._session.document, self._session.result
        if not document:
            return
        dataset, recipe = document.dataset, document.recipe
        self.name.setText(dataset.name)
        separating = self._separating and dataset.signal is not None
        tracing = self._tracing and dataset.trials is not None
        fitting = not (separating or tracing)
        self.fit.setVisible(fitting)
        self.fit.method_part.setVisible(not self._comparing)
        self.latents.setVisible(tracing)
        self.separation.setVisible(separating)
        measured = recipe.roles.count(Role.MEASUREMENT)
        if dataset.signal:
            rate_hz = dataset.signal.rate_hz
            rows = f"{dataset.n_rows / rate_hz:,.1f} s at {rate_hz:,g} Hz"
            self.shape.setText(f"{rows}\n{count(measured, 'channel')}")
        elif dataset.trials:
            from engine.trials.conversion import holds_spikes

            noun = "unit" if holds_spikes(dataset) else "channel"
            bins = f"in bins of {1000 * dataset.trials.bin_s:.4g} ms"
            self.shape.setText(
                f"{count(len(dataset.trials), 'trial')} {bins}\n{count(measured, noun)}"
            )
        else:
            rows = count(dataset.n_rows, "row")
            if result and len(result.rows) < dataset.n_rows:
                rows = f"{len(result.rows):,} of {rows}"
            measured = len(result.columns) if result else measured
            kind = dataset.pairwise and f"{dataset.pairwise.capitalize()} matrix"
            self.shape.setText(f"{rows}\n{kind or count(measured, 'measurement')}")
        self.transposed.setVisible(not (dataset.signal or dataset.trials or dataset.pairwise))
        self.transposed.setChecked(document.upright is not None)
        self.restore.setText(f"Restore {describe_rows(dataset, recipe.excluded, 'excluded ')}")
        self.restore.setVisible(len(recipe.excluded) > 0 and not separating)
        outcome = (
            self._latents() if tracing else separation_of(self._session) if separating else result
        )
        can_place = bool(document.new_rows or (result and result.places_new_rows))
        self.project.setVisible(can_place and fitting and not self._comparing)
        self.project.setText(
            "Remove the projected rows" if document.new_rows else "Project another file…"
        )
        notes = (outcome or dataset).notes
        if fitting:
            notes = (*notes, *self._asides())
        if self._comparing:
            from gui.tabs.compare.state import comparison_notes

            notes = comparison_notes(self._session)
        plain = _plain(notes, dataset, result)
        checks = checks_of(self._session) if document.dismissed else dataset.checks
        self.notes.set_notes(
            [note for note in notes if note not in plain],
            plain,
            len(dataset.checks),
            sum(each.key in document.dismissed for each in checks),
        )

    def _latents(self) -> "Latents | None":
        from gui.tabs.trajectories.state import fitting_latents

        return fitting_latents(self._session).ready

    def _asides(self) -> list[str]:
        """Notes on K and on the projected rows."""
        session, second = self._session, projecting(self._session)
        notes = [
            k_note(session.principal, session.kept) if session.principal else None,
            second.problem,
        ]
        if rules := [each.title for each in suggestions(session) if each.k == 0]:
            notes.append(
                f"No component stands out from noise by the {listing(rules)} "
                f"{'rules' if rules[1:] else 'rule'} for K. The columns may be unrelated."
            )
        return [*filter(None, notes), *(second.value[1].notes if second.value else ())]

    def _project_or_remove(self) -> None:
        if self._session.document and self._session.document.new_rows:
            remove_projected(self._session)
        else:
            ask_to_project(self._session, self)
