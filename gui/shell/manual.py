"""The manual, in a window of its own."""

from pathlib import Path

from PySide6.QtCore import QSignalBlocker, QSize, Qt, QUrl
from PySide6.QtGui import (
    QColor,
    QImage,
    QTextBlockFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextFrameFormat,
    QTextTable,
)
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QTextBrowser, QWidget

import resources
from gui.model.follow import Follower
from gui.model.session import Session
from gui.widgets.layout import row

PAGES = (
    *("explore", "formats", "checks", "methods", "stability", "reconstruct", "separate"),
    "trajectories",
    *("live", "projects", "python", "command-line", "shortcuts", "conventions", "performance"),
    *("calibration", "references", "install", "architecture"),
)
IMAGE_WIDTH = 700


def manual_folder() -> Path:
    return resources.ROOT.parent / "docs"


def _title(page: str) -> str:
    with (manual_folder() / f"{page}.md").open(encoding="utf-8") as text:
        return text.readline().removeprefix("# ").strip()


class _Browser(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> object:
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return super().loadResource(kind, name)
        ratio = self.devicePixelRatioF()
        image = QImage(str(manual_folder() / QUrl(name).path()))
        smooth = Qt.TransformationMode.SmoothTransformation
        image = image.scaledToWidth(round(IMAGE_WIDTH * ratio), smooth)
        image.setDevicePixelRatio(ratio)
        return image


class Manual(QDialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Eigenlens manual")
        self._session = session
        self.contents = QListWidget()
        self.contents.setObjectName("contents")
        self.contents.setAccessibleName("Pages")
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        titles = [_title(page) for page in PAGES]
        for title in titles:
            QListWidgetItem(title, self.contents).setSizeHint(QSize(0, 24))
        self.contents.setFixedWidth(max(map(self.fontMetrics().horizontalAdvance, titles)) + 48)
        self.contents.currentRowChanged.connect(lambda index: self.turn_to(PAGES[index]))
        self.text = _Browser(openLinks=False)
        self.text.setObjectName("page")
        self.text.setAccessibleName("The page")
        self.text.anchorClicked.connect(self._follow_link)
        self.setLayout(row(self.contents, self.text, spacing=0))
        self.resize(self.contents.width() + IMAGE_WIDTH + 70, 680)
        Follower(self, session, self._load, lambda: session.theme)

    def turn_to(self, page: str, heading: str = "") -> None:
        """`heading` is as links spell it: in lower case, with dashes."""
        with QSignalBlocker(self.contents):
            self.contents.setCurrentRow(PAGES.index(page))
        self._load()
        block = self.text.document().begin()
        while heading and block.isValid():
            slug = "".join(c for c in block.text().lower() if c.isalnum() or c in " -")
            if block.blockFormat().headingLevel() and slug.replace(" ", "-") == heading:
                top = self.text.document().documentLayout().blockBoundingRect(block).top()
                self.text.verticalScrollBar().setValue(round(top))
            block = block.next()

    def _follow_link(self, link: QUrl) -> None:
        page = Path(link.path()).stem or PAGES[self.contents.currentRow()]
        if page in PAGES:
            self.turn_to(page, link.fragment())

    def _load(self) -> None:
        page = manual_folder() / f"{PAGES[max(self.contents.currentRow(), 0)]}.md"
        self.text.setMarkdown(page.read_text(encoding="utf-8"))
        document = self.text.document()
        document.setDocumentMargin(24)
        while not (escaped := document.find("\\|")).isNull():  # Qt keeps a table's escapes
            escaped.insertText("|")
        for frame in document.rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                self._rule(frame)
        block = document.begin()
        while block.isValid():
            cursor, look = QTextCursor(block), block.blockFormat()
            if look.headingLevel():
                look.setTopMargin(18 if block.position() else 0)
                look.setBottomMargin(8)
            elif look.hasProperty(QTextFormat.Property.BlockCodeFence):
                look.setBackground(QColor(self._session.theme.raised))
                look.setNonBreakableLines(False)
            elif not cursor.currentTable():
                look.setTopMargin(3 if block.textList() else 10)
                look.setBottomMargin(3 if block.textList() else 10)
                look.setLineHeight(3, QTextBlockFormat.LineHeightTypes.LineDistanceHeight.value)
            cursor.setBlockFormat(look)
            block = block.next()

    def _rule(self, table: QTextTable) -> None:
        look = table.format()
        look.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
        look.setBorderBrush(QColor(self._session.theme.border))
        look.setBorderCollapse(True)
        look.setBorder(1)
        look.setCellPadding(5)
        look.setBottomMargin(10)
        table.setFormat(look)
