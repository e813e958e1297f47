"""The report, the methods paragraph and the command, for what the window holds."""

from PySide6.QtWidgets import QWidget


def ask_to_export_report(window: QWidget) -> None:
    raise NotImplementedError


def copy_methods(window: QWidget) -> None:
    raise NotImplementedError


def copy_command(window: QWidget) -> None:
    raise NotImplementedError
