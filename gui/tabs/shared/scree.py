"""The scree plot, with the other ways to set K."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSizePolicy, QSlider, QSpinBox

from engine.core.wording import count, percent
from engine.data.recipe import DEFAULT_VARIANCE_TARGET
from gui.model.follow import Follower
from gui.model.session import Session
from gui.plots.export import export_button
from gui.tabs.shared.scree_plot import ScreeView
from gui.widgets.controls import (
    STRETCH,
    Card,
    ElidedLabel,
    Segmented,
    boxed,
    button,
    column,
    label,
    row,
)

TARGETS = (0.9, 0.95, 0.99)


class KControl(QSlider):
    """A slider for K, with a box for typing it."""

    def __init__(self, session: Session) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._session = session
        self.box = QSpinBox()
        self.box.setKeyboardTracking(False)
        self.box.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.box.setFixedWidth(54)
        for control in (self, self.box):
            control.setMinimum(1)
            control.setAccessibleName("K, the number of components kept")
            control.valueChanged.connect(session.set_k)
        Follower(self, session, self._update, lambda: (session.result, session.k))

    def _update(self) -> None:
        if result := self._session.result:
            for control in (self, self.box):
                with QSignalBlocker(control):
                    sizes = result.components.sizes
                    control.setRange(sizes.least if sizes else 1, result.most_components)
                    control.setValue(self._session.k)
                    control.setEnabled(control.minimum() < control.maximum())


class ScreePanel(Card):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.view = ScreeView(session)
        self.slider = KControl(session)
        self.targets = Segmented({each: f"{100 * each:.0f} %" for each in TARGETS})
        self.targets.setToolTip("Keep the fewest components that hold this much of the variance")
        self.targets.chosen.connect(
            lambda target: session.edit("Change K", k=None, variance_target=target)
        )
        self.summary = label(look="strong")
        self.more = button("Compute more components", self._compute_more, "link")
        self.export = export_button(session, lambda: self.view)
        controls = boxed(
            column(
                row(label("COMPONENTS KEPT", "heading"), STRETCH, self.export),
                row(label("K", "strong"), self.slider, self.slider.box, spacing=8),
                self.summary,
                row(label("Target", "muted"), self.targets, spacing=8),
                self.more,
                STRETCH,
                spacing=8,
            )
        )
        controls.setFixedWidth(236)
        self.stack(row(self.view, controls, 4, spacing=14))
        Follower(self, session, self._update, lambda: (session.principal, session.recipe))

    def _update(self) -> None:
        result, recipe, k = self._session.principal, self._session.recipe, self._session.k
        if not (result and recipe):
            return
        verb = "keeps" if k == 1 else "keep"
        share = percent(result.spectrum[:k].sum())
        self.summary.setText(f"{k:,} {verb} {share} of the variance")
        wanted = recipe.variance_target or DEFAULT_VARIANCE_TARGET
        met = (each for each in (wanted, *reversed(TARGETS)) if result.k_for_variance(each) == k)
        self.targets.set_value(next(met, None))
        self.more.setVisible(not result.complete)

    def _compute_more(self) -> None:
        if result := self._session.principal:
            self._session.edit("Compute More", k=2 * len(result.spectrum), variance_target=None)


class ComponentsStrip(Card):
    """In place of the scree plot, for a method whose K does not count principal components."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.slider = KControl(session)
        self.slider.setFixedWidth(180)
        self.summary = ElidedLabel("strong")
        self.time = label(look="muted")
        content = row(4, label("K", "strong"), self.slider, self.slider.box, 8, spacing=8)
        content.addWidget(self.summary, 1)
        content.addLayout(row(self.time, 4))
        self.stack(content)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        Follower(self, session, self._update, lambda: session.result)

    def _update(self) -> None:
        if not (result := self._session.result):
            return
        k = result.n_components
        text = count(k, "component" if result.has_axes else "dimension")
        if result.has_explained_variance:
            share = percent(result.explained_variance_ratio.sum())
            text += f" {'holds' if k == 1 else 'hold'} {share} of {result.method.share_of}"
        self.summary.setText(text)
        own = result.components
        self.time.setText("Still moving…" if own.draft else result.time_text)
