"""In place of the scree plot, for a method whose K does not count principal components."""

from PySide6.QtWidgets import QSizePolicy

from engine.words import count, percent
from gui.follow import Follower
from gui.panels.scree import KControl
from gui.session import Session
from gui.widgets import Card, ElidedLabel, label, row


class ComponentsStrip(Card):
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
        if result.has_shares:
            share = percent(result.variance_ratio.sum())
            text += f" {'holds' if k == 1 else 'hold'} {share} of {result.method.share_of}"
        self.summary.setText(text)
        own = result.components
        self.time.setText("Still moving…" if own.draft else result.time_text)
