"""The window's size and its splitters, remembered from one run to the next."""

from PySide6.QtCore import QByteArray, QMargins, QSettings, Qt
from PySide6.QtWidgets import QSplitter, QWidget

ACROSS, DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
USUAL_SIZE = (1440, 900)
FRAME = QMargins(4, 40, 4, 4)  # the system's title bar and border are not known until it is shown


class Split(QSplitter):
    """Parts with their starting sizes; the first takes most of any new room."""

    def __init__(self, name: str, orientation: Qt.Orientation, *parts: tuple[QWidget, int]) -> None:
        super().__init__(orientation, childrenCollapsible=False, handleWidth=8)
        self._key, self._usual = f"layout/{name}", [size for _, size in parts]
        for order, (widget, _) in enumerate(parts):
            self.addWidget(widget)
            self.setStretchFactor(order, 0 if order else 1)
        self.reset()
        if isinstance(saved := QSettings().value(self._key), QByteArray):
            self.restoreState(saved)
        self.splitterMoved.connect(self._remember)

    def reset(self) -> None:
        self.setSizes(self._usual)

    def _remember(self) -> None:
        QSettings().setValue(self._key, self.saveState())


def place_window(window: QWidget) -> None:
    saved = QSettings().value("layout/window")
    if not (isinstance(saved, QByteArray) and window.restoreGeometry(saved)):
        room = window.screen().availableSize().shrunkBy(FRAME)
        window.resize(min(USUAL_SIZE[0], room.width()), min(USUAL_SIZE[1], room.height()))


def remember_window(window: QWidget) -> None:
    QSettings().setValue("layout/window", window.saveGeometry())


def reset_layout(window: QWidget) -> None:
    QSettings().remove("layout")
    for split in window.findChildren(Split):
        split.reset()
