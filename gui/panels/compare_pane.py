"""One method in the Compare tab: its choice and options, its picture, and how well it did."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QMenu, QWidgetAction

from engine.methods.table import METHODS
from engine.options import Value
from engine.project.work import Contender
from gui.comparing import FEWEST_PANES, change_pane, comparing, contenders, remove_pane
from gui.follow import Follower
from gui.panels.export_button import export_button
from gui.panels.method_controls import MethodOptions, MethodPicker
from gui.session import Session
from gui.views.compared import ComparedView
from gui.widgets import STRETCH, Card, boxed, button, column, label, row, tool

WORDS_WIDTH = 162
TRUST_TIP = (
    "Whether rows that look near each other are near in the data too:\n"
    "1 is perfect, and a random layout gets about 0.5."
)


class ComparePane(Card):
    def __init__(self, session: Session, pane: int, explore: Callable[[int], None]) -> None:
        super().__init__()
        self._session, self._pane = session, pane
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
        self.remark = label(look="caption", wrap=True)
        self.remark.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.remark.setMinimumHeight(30)  # two lines, so that neighbouring pictures line up
        self._scores = row(self.trust, self.time)
        self._words = boxed(column(self._scores, self.remark, STRETCH, margin=4))
        self._body = column(self.view, self._words, spacing=4)
        self._body.setStretchFactor(self.view, 1)
        self.stack(
            row(self.method, self.unfold, STRETCH, self.explore, self.export, self.remove),
            self._body,
        )
        Follower(
            self, session, self._update, lambda: (session.document, comparing(session, pane).state)
        )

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
        self.remove.setEnabled(len(entered) > FEWEST_PANES)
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
