"""The button that every plot has, to export or copy it."""

from collections.abc import Callable

from PySide6.QtWidgets import QMenu, QToolButton

from gui.panels.figure_dialog import ask_to_export, copy_figure, saved_size
from gui.plot.view import PlotView
from gui.session import Session
from gui.widgets import tool


def export_button(session: Session, current_view: Callable[[], PlotView]) -> QToolButton:
    widget = tool(session, "export", "Export or copy this plot", lambda: None)
    menu = QMenu(widget)
    menu.addAction("Export as PNG, SVG or PDF…", lambda: ask_to_export(current_view()))
    menu.addAction("Copy as Image", lambda: copy_figure(current_view(), saved_size()))
    widget.setMenu(menu)
    widget.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return widget
