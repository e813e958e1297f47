"""What a user does to the window, and what they see, for every GUI test."""

import threading
import time
from xml.etree import ElementTree

import numpy as np
from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import (
    QColor,
    QDragEnterEvent,
    QDropEvent,
    QImage,
    QMouseEvent,
    QTextDocumentFragment,
)
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QApplication,
    QFileDialog,
    QLineEdit,
    QMessageBox,
    QToolTip,
)

import resources
from engine.samples import sample
from gui.plots.export import FigureSize, render_vector
from gui.shell.sample_sheets import READING_SHEET
from gui.tabs.separate.lanes import mute_box
from gui.tabs.separate.state import separation_of

SAMPLE_FILES = resources.ROOT / "samples"
LEFT, RIGHT, NO_BUTTON = Qt.LeftButton, Qt.RightButton, Qt.NoButton
PLAIN, SHIFT, CTRL = Qt.NoModifier, Qt.ShiftModifier, Qt.ControlModifier
PATIENCE_S = 90  # only a hang should reach this, even on a busy machine


class Gate:
    """Stands in for `work`, and holds each call until `open`."""

    def __init__(self, work):
        self._work, self._opened = work, threading.Event()
        self.reached = threading.Event()
        self.calls = 0

    def open(self):
        self._opened.set()

    def __call__(self, *arguments, **options):
        self.calls += 1
        self.reached.set()
        assert self._opened.wait(PATIENCE_S)
        return self._work(*arguments, **options)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    QApplication.processEvents()
    while not condition():
        assert time.monotonic() < deadline, "the window never got there"
        time.sleep(0.001)
        QApplication.processEvents()


def settle(widget):
    """Wait until the session is idle and the window is laid out and painted."""
    for _ in range(3):
        wait_until(lambda: not widget.window().session.jobs.busy)


def answer(window, caption):
    """Click a button of the question about unsaved work. Returns the question."""
    box = shown_dialog(window, QMessageBox)
    question = box.text()
    next(each for each in box.buttons() if each.text().replace("&", "") == caption).click()
    return question


def leave_unsaved(window):
    if any(each.isVisible() for each in window.findChildren(QMessageBox)):
        answer(window, "Don’t Save")


def drop(window, *paths, wait=True, asked=leave_unsaved):
    """Drag files in, proposing a move as file managers do. Returns the drop event."""
    content = QMimeData()
    content.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    place, actions = window.rect().center(), Qt.CopyAction | Qt.MoveAction
    enter = QDragEnterEvent(QPointF(place), actions, content, LEFT, SHIFT)
    QApplication.sendEvent(window.windowHandle(), enter)
    assert enter.isAccepted()
    event = QDropEvent(QPointF(place), actions, content, LEFT, SHIFT)
    QApplication.sendEvent(window.windowHandle(), event)
    if window.session.jobs.running(READING_SHEET):  # any question comes once it is no sheet
        wait_until(lambda: not window.session.jobs.running(READING_SHEET))
    asked(window)
    if wait:
        settle(window)
    return event


def paste(window, text):
    QApplication.clipboard().setText(text)
    press(window, Qt.Key_V, CTRL)
    leave_unsaved(window)
    settle(window)


def as_text(columns):
    """Named columns as a spreadsheet copies them."""
    lines = [columns, *zip(*columns.values(), strict=True)]
    return "\n".join("\t".join(map(str, line)) for line in lines)


def press(widget, key, modifiers=PLAIN):
    QTest.keyClick(widget, key, modifiers)
    settle(widget)


def _surface(widget):
    return widget.viewport() if isinstance(widget, QAbstractScrollArea) else widget


def click(widget, at=None, modifiers=PLAIN, wait=True):
    assert widget.isVisible()
    place = QPoint(8, widget.height() // 2) if at is None else QPointF(at).toPoint()
    QTest.mouseClick(_surface(widget), LEFT, modifiers, place)
    if wait:
        settle(widget)


def cancel(window):
    wait_until(window.status.cancel.isVisible)
    click(window.status.cancel)
    assert not window.status.cancel.isVisible()


def type_into(box, text, enter=True):
    box.setFocus()
    box.selectAll()
    QTest.keyClicks(box, text)
    if enter:
        press(box, Qt.Key_Return)


def open_sample(window, key):
    window.menus.named[sample(key).title].trigger()
    leave_unsaved(window)
    settle(window)


def separate(window, wait=True):
    click(window.workspace.sidebar.separation.separate, wait=wait)
    return separation_of(window.session)


def click_mute(lanes, index):
    click(lanes, mute_box(lanes.boxes[index], lanes.theme).center())


def shown_dialog(window, kind):
    (dialog,) = [each for each in window.findChildren(kind) if each.isVisible()]
    return dialog


def move(widget, to, buttons=NO_BUTTON, modifiers=PLAIN):
    surface, to = _surface(widget), QPointF(to)
    event = QMouseEvent(
        QEvent.MouseMove, to, surface.mapToGlobal(to), NO_BUTTON, buttons, modifiers
    )
    QApplication.sendEvent(surface, event)


def drag(widget, path, button=LEFT, modifiers=PLAIN, on_step=lambda: None, wait=True):
    """Press at the start of `path`, call `on_step` after each move, and release at its end."""
    QTest.mousePress(_surface(widget), button, modifiers, QPointF(path[0]).toPoint())
    for place in path[1:]:
        move(widget, place, button, modifiers)
        on_step()
    QTest.mouseRelease(_surface(widget), button, modifiers, QPointF(path[-1]).toPoint())
    if wait:
        settle(widget)


def lasso(view, rect, modifiers=SHIFT):
    corners = [rect.topLeft(), rect.topRight(), rect.bottomRight(), rect.bottomLeft()]
    drag(view, corners, modifiers=modifiers)


def hover(widget, at):
    """The tooltip, as it reads."""
    move(widget, at)
    return QTextDocumentFragment.fromHtml(QToolTip.text()).toPlainText()


def pick(box, text):
    box.showPopup()
    box.view().setCurrentIndex(box.model().index(box.findText(text), 0))
    QTest.keyClick(box.view(), Qt.Key_Return)
    settle(box)


def open_tab(tabs, page):
    click(tabs.tabBar(), tabs.tabBar().tabRect(tabs.indexOf(page)).center())


def click_cell(table, row, column=0, modifiers=PLAIN):
    click(table, table.visualRect(table.model().index(row, column)).center(), modifiers)


def answer_file_dialog(window, path, wait=True):
    """Type `path` into the open file dialog. Returns the name that it had proposed."""
    dialog = shown_dialog(window, QFileDialog)
    name = dialog.findChild(QLineEdit, "fileNameEdit")
    proposed = name.text()
    name.setText(str(path))
    dialog.accept()
    if wait:
        settle(window)
    return proposed


def pixels(source):
    """(height, width, 3) red, green and blue of an image, or of a widget in its own points."""
    image = source if isinstance(source, QImage) else source.grab().toImage().scaled(source.size())
    image = image.convertToFormat(QImage.Format_RGBX8888)
    cells = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)
    return cells[..., :3].astype(int)


def has_colour(picture, colour, tolerance=30):
    """(height, width) flags."""
    return np.abs(picture - QColor(colour).getRgb()[:3]).max(axis=-1) <= tolerance


def texts(view):
    """Every piece of text that the plot draws at the size that it has on screen."""
    size = FigureSize(view.width() * 25.4 / 96, view.height() * 25.4 / 96, 96)
    drawing = ElementTree.fromstring(render_vector(view, size, "svg"))
    return [each.text.strip() for each in drawing.findall(".//{*}text")]


def places(view):
    """(2, n) where the projection draws its points."""
    return view.lens.project(view.cloud.places)[:2]


def visit_every_plot(explore):
    """Bring each plot into sight in turn."""
    yield explore.projection.view
    yield explore.scree.view
    open_tab(explore.details, explore.loadings)
    for form in explore.loadings.form.buttons.values():
        click(form)
        yield explore.loadings.view
    open_tab(explore.details, explore.covariance)
    for kind in explore.covariance.kind.buttons.values():
        click(kind)
        yield explore.covariance.view


def save_project(window, path):
    window.menus.named["Save Project"].trigger()
    answer_file_dialog(window, path)
