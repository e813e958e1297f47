"""What makes the window one product: help, layout, names for every control, and error reports."""

import re
import sys
import threading

import pytest
from PySide6.QtCore import QPointF, Qt, QUrl
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QHeaderView,
    QLineEdit,
    QScrollBar,
    QTabBar,
    QTabWidget,
    QWidget,
)

from gui.model.errors import catch_unexpected
from gui.plots.view import PlotView
from gui.shell.manual import PAGES, Manual, manual_folder
from gui.shell.status import ErrorDialog
from gui.shell.workspace import TABS
from gui.widgets.layout import Split
from tests.gui.user import (
    click,
    drag,
    open_sample,
    open_tab,
    press,
    save_project,
    separate,
    shown_dialog,
    wait_until,
)

CONTROLS = (
    *(QAbstractButton, QAbstractSlider, QAbstractSpinBox, QComboBox, QLineEdit),
    *(QAbstractItemView, PlotView),
)


def every_page(window):
    for order in range(len(TABS)):
        press(window, Qt.Key(Qt.Key_1.value + order), Qt.AltModifier)
        assert window.workspace.tabs.currentIndex() == order
        yield
        for tabs in window.workspace.tabs.currentWidget().findChildren(QTabWidget):
            for at in range(tabs.count()):
                if tabs.isVisible() and tabs.isTabVisible(at):
                    open_tab(tabs, tabs.widget(at))
                    yield


def controls_in_sight(window):
    parts_of_others = (QAbstractSpinBox, QComboBox, QTabBar, QAbstractItemView)
    return [
        each
        for each in window.findChildren(QWidget)
        if isinstance(each, CONTROLS) and each.isVisible()
        if not isinstance(each, QScrollBar | QHeaderView)
        if not isinstance(each.parent(), parts_of_others)
    ]


def tab_stops(window):
    stops = []
    while window.focusNextChild() and QApplication.focusWidget() not in stops:
        stops.append(QApplication.focusWidget())
    return stops


@pytest.mark.parametrize("key", ["digits", "square", "reaching"])
def test_every_control_is_named_whole_and_reached_by_the_tab_key(window, key):
    open_sample(window, key)
    if key == "square":
        separate(window)
    faults = set()
    for _ in every_page(window):
        stops = tab_stops(window)
        for each in controls_in_sight(window):
            caption = each.text() if isinstance(each, QAbstractButton) else ""
            name = caption or each.accessibleName()
            told = f"{type(each).__name__} {name!r} in {type(each.parent()).__name__}"
            if not name:
                faults.add(f"no name: {told}")
            if isinstance(each, QAbstractButton) and not (caption or each.toolTip()):
                faults.add(f"no tooltip: {told}")
            if caption and each.width() < each.fontMetrics().horizontalAdvance(caption):
                faults.add(f"clipped: {told}")
            if each.isEnabled() and not isinstance(each, PlotView) and each not in stops:
                faults.add(f"out of reach: {told}")
        assert window.size().toTuple() == (1280, 720)
    assert not faults


def test_no_two_commands_share_a_key(window):
    keys = [key.toString() for each in window.menus.named.values() for key in each.shortcuts()]
    assert len(keys) == len(set(keys))
    listed = (manual_folder() / "shortcuts.md").read_text()
    assert not [key for key in keys if key not in listed and not re.fullmatch(r"Alt\+[2-7]", key)]


def test_the_layout_is_remembered_and_can_be_reset(window, explore, wine, new_window):
    def across(tab):
        return next(each for each in tab.findChildren(Split) if each.orientation() == Qt.Horizontal)

    usual = across(explore).sizes()
    drag(across(explore).handle(1), [QPointF(3, 100), QPointF(-60, 100)])
    moved = across(explore).sizes()
    assert moved[0] < usual[0]
    window.resize(1300, 760)
    window.close()
    assert type(window)().size().toTuple() == (1300, 760)
    other = new_window()
    open_sample(other, "wine")
    assert across(other.workspace.explore).sizes() == pytest.approx(moved, abs=2)
    other.menus.named["Reset Layout"].trigger()
    assert across(other.workspace.explore).sizes() == pytest.approx(usual, abs=30)


def test_f1_opens_the_page_about_the_tab_in_sight(window, wine):
    open_tab(window.workspace.tabs, window.workspace.stability)
    press(window, Qt.Key_F1)
    manual = shown_dialog(window, Manual)
    assert manual.text.toPlainText().startswith("Which axes can I trust?")
    manual.text.anchorClicked.emit(QUrl("projects.md#the-format"))
    assert manual.contents.currentItem().text() == "Saving and publishing"
    assert manual.text.verticalScrollBar().value() > 0


def test_the_manual_lists_every_page_and_every_link_leads_somewhere():
    folder = manual_folder()
    assert sorted(PAGES) == sorted(each.stem for each in folder.glob("*.md"))
    for page in [*folder.glob("*.md"), folder.parent / "README.md"]:
        for name, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if heading:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in titles]
                assert heading in slugs, (page.name, name, heading)


def fail(*_):
    raise ZeroDivisionError("<b>on purpose</b>")


@pytest.mark.parametrize("where", ["a job", "a slot", "a plot", "a thread"])
def test_an_unexpected_error_is_reported_and_the_work_survives(
    where, window, session, view, wine, monkeypatch, tmp_path
):
    with monkeypatch.context() as patch:
        for module in (sys, threading):
            patch.setattr(module, "excepthook", module.excepthook)
        catch_unexpected()
        if where == "a job":
            session.open("a file", fail)
        elif where == "a slot":
            patch.setattr(view, "set_lasso_mode", fail)
            click(window.workspace.explore.projection.lasso)
        elif where == "a plot":
            patch.setattr(view, "draw", fail)
            view.repaint_soon()
        else:
            threading.Thread(target=fail).start()
        wait_until(window.banner.report.isVisible)
    click(window.banner.report)
    click(shown_dialog(window, ErrorDialog).copy, wait=False)
    copied = QApplication.clipboard().text()
    assert copied.startswith("eigenlens ") and "in fail" in copied and "<b>on purpose</b>" in copied
    shown_dialog(window, ErrorDialog).reject()
    save_project(window, tmp_path / "work.eigenlens")
    assert (tmp_path / "work.eigenlens").exists() and session.result
