"""The Compare tab: two to four methods side by side, with one selection."""

from collections.abc import Callable
from functools import partial
from typing import Self

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QBoxLayout, QGridLayout, QMenu, QWidgetAction

from engine.core.options import Value
from engine.methods.registry import METHODS
from engine.methods.result import Result
from engine.project.setup import Contender
from gui.model.colouring import colour_clusters
from gui.model.session import Session
from gui.plots.cloud import Cloud, gather
from gui.plots.cloud_view import ScoresView
from gui.plots.export import export_button
from gui.tabs.compare.state import (
    MAX_PANES,
    MIN_PANES,
    add_pane,
    change_pane,
    comparing,
    contenders,
    remove_pane,
    show_in_explore,
)
from gui.tabs.shared.panels import ColourPicker
from gui.tabs.shared.settings import MethodOptions, MethodPicker
from gui.widgets.controls import button, label, tool
from gui.widgets.layout import STRETCH, Card, Panel, boxed, column, row

WORDS_WIDTH = 162
TRUST_TIP = (
    "Whether rows that look near each other are near in the data too:\n"
    "1 is perfect, and a random layout gets about 0.5."
)


class ComparedView(ScoresView):
    """One pane of the Compare tab: a method's first two components, with the shared selection."""

    def __init__(self, session: Session, print_ratio: float | None = None, pane: int = 0) -> None:
        self.pane, self.title = pane, f"Comparison {pane + 1}"
        self.camera_id = f"compare.camera-{pane + 1}"
        super().__init__(session, print_ratio)

    def blank_twin(self, print_ratio: float) -> Self:
        return type(self)(self.session, print_ratio, self.pane)

    @property
    def result(self) -> Result | None:
        judged = comparing(self.session, self.pane).current
        return judged.result if judged else None

    @property
    def shown(self) -> tuple[int, ...]:
        return (0, 1)[: self.cloud.result.n_components] if self.cloud else ()

    @property
    def _has_own_colours(self) -> bool:
        return bool(self.cloud and self.cloud.result.cluster_column)

    @property
    def hidden(self) -> frozenset[int]:
        return frozenset() if self._has_own_colours else super().hidden

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        super().draw(painter, rect)
        if self._has_own_colours:  # a click would hide some other group in the other panes
            self.legend = {}

    def latest(self) -> Cloud | None:
        result, colouring, display = self.result, self.session.colouring, self.session.display
        if not (result and colouring):
            return None
        key = (result, colouring, display.hidden, display.ellipses)

        def work(_: object) -> Cloud:
            own = colour_clusters(result.cluster_column) if result.cluster_column else None
            shown = (0, 1)[: result.n_components]
            hidden = frozenset() if own else display.hidden
            return gather(result, shown, own or colouring, hidden, display.ellipses, None)

        cloud = self.session.derive(f"compare cloud {self.pane}", key, work).value
        return cloud if cloud and cloud.result.preprocessed is result.preprocessed else None

    def set_cloud(self, cloud: Cloud | None) -> None:
        super().set_cloud(cloud)
        if self.points and self.points.as_markers:  # a pane is smaller than Explore's picture
            self.points.radius *= 0.7

    def message(self) -> str:
        latest = comparing(self.session, self.pane)
        return latest.problem or ("Fitting…" if latest.key else "Waiting its turn…")


class ComparePane(Card):
    """One method in the Compare tab: its choice and options, its picture, and how well it did."""

    def __init__(self, session: Session, pane: int, explore: Callable[[int], None]) -> None:
        super().__init__(session)
        self._pane = pane
        self.view = ComparedView(session, pane=pane)
        self.method = MethodPicker(lambda name: change_pane(session, pane, Contender(name)), 17)
        self.options = MethodOptions(session, self._set_option, in_sight=9)
        self.options.setFixedWidth(230)
        self.unfold = button("Options", self._offer_options, "link")
        self._menu = QMenu(self)
        holder = QWidgetAction(self._menu)
        holder.setDefaultWidget(boxed(column(self.options, margin=10)))
        self._menu.addAction(holder)
        self.explore = button("Explore", partial(explore, pane), "link", "Open it in Explore")
        self.export = export_button(session, lambda: self.view)
        self.remove = tool(session, "close", "Remove", partial(remove_pane, session, pane))
        self.trust, self.time = label(look="strong"), label(look="muted", wrap=True)
        self.remark = label(look="caption", wrap=True, alignment=Qt.AlignmentFlag.AlignTop)
        self.remark.setMinimumHeight(30)  # two lines, so that neighbouring pictures line up
        self._scores = row(self.trust, self.time)
        self._words = boxed(column(self._scores, self.remark, STRETCH, margin=4))
        self._body = column((self.view, 1), self._words, spacing=4)
        self.stack(
            row(self.method, self.unfold, STRETCH, self.explore, self.export, self.remove),
            self._body,
        )
        self.follow(self._update, lambda: (session.document, comparing(session, pane).state))

    def set_low(self, low: bool) -> None:
        """A low pane has its words beside the picture, which needs all of the height."""
        across, down = QBoxLayout.Direction.LeftToRight, QBoxLayout.Direction.TopToBottom
        self._body.setDirection(across if low else down)
        self._scores.setDirection(down if low else across)
        self._scores.setSpacing(2 if low else 12)
        self._scores.setStretchFactor(self.time, int(not low))
        self._words.setContentsMargins(8 * low, 0, 0, 0)
        self._words.setMinimumWidth(WORDS_WIDTH if low else 0)
        self._words.setMaximumWidth(WORDS_WIDTH if low else self.maximumWidth())

    def _update(self) -> None:
        entered = contenders(self._session)
        if self._pane >= len(entered):
            return
        own, judged = entered[self._pane], comparing(self._session, self._pane).ready
        method = METHODS[own.method]
        self.method.show_method(own.method)
        self.options.show_options(own.method, own.options)
        self.unfold.setVisible(bool(method.options))
        self.remove.setEnabled(len(entered) > MIN_PANES)
        trust = judged and judged.trust
        self.trust.setText(f"Trustworthiness {f'{trust.value:.3f}' if trust else '–'}")
        self.trust.setToolTip(f"{TRUST_TIP}\n{trust.basis if trust else ''}".strip())
        fit = judged.result.components if judged else None
        unsettled = ", and did not converge" * bool(fit and not fit.converged)
        self.time.setText(judged.result.time_text + unsettled if judged else "")
        self.time.setVisible(fit is not None)
        self.remark.setText(method.caution)
        self.remark.setToolTip(f"{method.summary}\n{method.caution}")

    def _offer_options(self) -> None:
        self._menu.popup(self.unfold.mapToGlobal(self.unfold.rect().bottomLeft()))

    def _set_option(self, name: str, value: Value) -> None:
        own = contenders(self._session)[self._pane]
        change_pane(self._session, self._pane, Contender(own.method, {**own.options, name: value}))


class CompareTab(Panel):
    def __init__(self, session: Session, turn_to_explore: Callable[[], None]) -> None:
        super().__init__(session)
        self._turn_to_explore = turn_to_explore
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
        layout = column(top, (self._grid, 1), spacing=8)
        layout.setContentsMargins(8, 4, 8, 8)
        self.setLayout(layout)
        self.follow(self._arrange, lambda: len(contenders(session)))

    def _arrange(self) -> None:
        wanted = len(contenders(self._session))
        while len(self.panes) < wanted:
            self.panes.append(ComparePane(self._session, len(self.panes), self._explore))
            self._grid.addWidget(self.panes[-1], *divmod(len(self.panes) - 1, 2))
        for index, pane in enumerate(self.panes):
            pane.setVisible(index < wanted)
            pane.set_low(wanted > 2)
        self._vacancy.setVisible(wanted == MAX_PANES - 1)
        for line in range(2):
            self._grid.setColumnStretch(line, 1)
            self._grid.setRowStretch(line, int(wanted > 2 * line))
        self.add.setEnabled(wanted < MAX_PANES)

    def _explore(self, pane: int) -> None:
        show_in_explore(self._session, pane)
        self._turn_to_explore()
