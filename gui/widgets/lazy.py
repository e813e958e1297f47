"""A widget that is built only when it is first shown, so that it does not slow the launch."""

from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import Any, Generic, TypeVar

from PySide6.QtWidgets import QWidget

from gui.model.follow import on_show
from gui.widgets.layout import column

Content = TypeVar("Content", bound=QWidget)


class Lazy(QWidget, Generic[Content]):
    def __init__(self, build: Callable[[], Content]) -> None:
        super().__init__()
        self._build = build
        self._layout = column()
        self.setLayout(self._layout)
        on_show(self, lambda: self.content.show())

    @cached_property
    def content(self) -> Content:
        content = self._build()
        self._layout.addWidget(content)
        return content


def lazy_import(module: str, name: str, *arguments: object) -> Lazy[Any]:
    """The widget `name` of `module`, which is not even imported until it is shown."""
    return Lazy(lambda: getattr(import_module(module), name)(*arguments))
