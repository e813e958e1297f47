"""Light or dark: the system's choice, unless the user has made one."""

from PySide6.QtCore import QObject, QSettings, Qt
from PySide6.QtWidgets import QApplication

from gui.model.session import Session
from gui.model.theme import DARK, LIGHT, apply_theme

CHOICES = {"system": "Follow the System", "light": "Light", "dark": "Dark"}


class Appearance(QObject):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        QApplication.styleHints().colorSchemeChanged.connect(self._apply)
        self._apply()

    @property
    def choice(self) -> str:
        stored = str(QSettings().value("theme")).lower()  # earlier versions stored the caption
        return stored if stored in CHOICES else "system"

    def choose(self, choice: str) -> None:
        QSettings().setValue("theme", choice)
        self._apply()

    def _apply(self) -> None:
        system_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        theme = {"light": LIGHT, "dark": DARK}.get(self.choice, DARK if system_dark else LIGHT)
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        apply_theme(app, theme)
        self._session.set_theme(theme)
