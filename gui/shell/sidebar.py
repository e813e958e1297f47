"""What is open, how it is prepared, and the notes on what was done to it."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, QSize, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QFrame, QLabel, QLayout, QScrollArea, QSizePolicy

from engine.analysis.choosing_k import k_note
from engine.core.wording import count, listing
from engine.data.dataset import Role
from gui.model.analyses import projecting, suggestions
from gui.model.descriptions import describe_rows
from gui.model.follow import Follower
from gui.model.session import Session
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
    """Plain sentences that can be selected and copied."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.text: QLabel = label(wrap=True)
        self.text.setProperty("look", "note")
        self.text.setMinimumWidth(1)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWidget(content := boxed(column(self.text, STRETCH), "scrolled"))
        content.setFixedWidth(WIDTH - 2 * MARGIN)
        self.setMinimumHeight(NOTES_HEIGHT)

    def sizeHint(self) -> QSize:
        return self.minimumSize()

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
        self.project = button(
            "", self._project_or_remove, tip="See new rows on these axes, without refitting"
        )
        self.fit = FitSettings(session)
        self.separation = SeparationSettings(session)
        self.latents = Lazy(self._build_latent_settings)
        self.latents.hide()
        self._separating = self._tracing = self._comparing = False
        self.notes = Notes()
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
            self.shape.setText(f"{rows}\n{count(measured, 'measurement')}")
        self.transposed.setVisible(not (dataset.signal or dataset.trials))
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
            # What the method has to say is the news, so it must not be the part that scrolls away.
            own = result.components.notes if result else ()
            notes = (*sorted(notes, key=lambda note: note not in own), *self._asides())
        if self._comparing:
            from gui.tabs.compare.state import comparison_notes

            notes = comparison_notes(self._session)
        self.notes.set_notes(notes)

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
