"""Colours, fonts and icons for the light, dark and printed looks."""

from dataclasses import asdict, dataclass, replace
from functools import cache
from string import Template

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

import resources

ICONS = resources.ROOT / "icons"
FONT_FAMILIES = ("Inter", resources.HANGUL_FAMILY)


@dataclass(frozen=True)
class Theme:
    """`groups` differ in lightness as well as hue, so that colour-blind readers can part them.

    `ramp` runs from low to high values, and `poles` from negative through zero to positive.
    """

    window: str
    surface: str
    raised: str
    chosen: str
    border: str
    grid: str
    text: str
    muted: str
    faint: str
    accent: str
    accent_soft: str
    on_accent: str
    warning: str
    warning_soft: str
    groups: tuple[str, ...]
    ramp: tuple[str, ...]
    poles: tuple[str, ...]
    text_px: int = 12

    def font(self, bold: bool = False, step: int = 0) -> QFont:
        """The font for plots, `step` pixels larger than usual."""
        font = QFont(FONT_FAMILIES)
        font.setPixelSize(self.text_px + step)
        font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
        font.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
        return font

    def group(self, index: int) -> str:
        return self.groups[index % len(self.groups)]


def _colours(text: str) -> tuple[str, ...]:
    return tuple(text.split())


LIGHT = Theme(
    window="#f3f4f7",
    surface="#ffffff",
    raised="#eef0f4",
    chosen="#ffffff",
    border="#d9dde5",
    grid="#eceef2",
    text="#1b2030",
    muted="#5c6577",
    faint="#a3aab8",
    accent="#3b5bdb",
    accent_soft="#e2e8fd",
    on_accent="#ffffff",
    warning="#b45f06",
    warning_soft="#fdf1dc",
    groups=_colours(
        "#0072b2 #e08e00 #009e73 #cc6fa5 #c94a00 #45a8e0 #4b2e9e #8f8f1f #882255 #3d4451"
    ),
    ramp=_colours("#440154 #3e4a89 #26828e #35b779 #b5c918"),
    poles=_colours("#1c5aa6 #7fb0dc #f6f6f6 #efa07c #b5301c"),
)
DARK = Theme(
    window="#111318",
    surface="#1a1d24",
    raised="#252933",
    chosen="#3a4050",
    border="#333845",
    grid="#262a34",
    text="#e7eaf0",
    muted="#9ba3b4",
    faint="#5f6778",
    accent="#7c96ff",
    accent_soft="#2b3559",
    on_accent="#10131c",
    warning="#f0b357",
    warning_soft="#3b2f1a",
    groups=_colours(
        "#3d94e0 #f2ab27 #1fc496 #e895c4 #f06a2b #94d8ff #9277f0 #dede5a #c2477f #d5d9e2"
    ),
    ramp=_colours("#7a4fc0 #4a78c2 #26a0a8 #5ec962 #fde725"),
    poles=_colours("#74b6f7 #35659c #262a34 #a5503a #ff9a70"),
)
# 10 px at 96 dpi is 7.5 pt, which journals accept in a figure one column wide.
PAPER = replace(LIGHT, text_px=10, muted="#30353f", border="#b4b9c4")


def set_up_fonts(app: QApplication) -> None:
    for path in (resources.ROOT / "fonts").glob("*.otf"):
        QFontDatabase.addApplicationFont(str(path))
    app.setFont(LIGHT.font(step=1))


def apply_theme(app: QApplication, theme: Theme) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.raised), QColor(theme.window))
    for colour, roles in (
        (theme.surface, (role.Base, role.ToolTipBase)),
        (theme.text, (role.Text, role.WindowText, role.ButtonText, role.HighlightedText)),
        (theme.text, (role.ToolTipText,)),
        (theme.accent_soft, (role.Highlight,)),
        (theme.accent, (role.Link, role.Accent)),
        (theme.muted, (role.PlaceholderText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(theme.faint))
    app.setPalette(palette)
    sheet = Template((resources.ROOT / "style.qss").read_text(encoding="utf-8"))
    app.setStyleSheet(sheet.substitute(asdict(theme), icons=ICONS.as_posix()))


@cache
def icon(name: str, theme: Theme) -> QIcon:
    """A line icon, in the accent colour while its button is checked."""
    drawing = (ICONS / f"{name}.svg").read_text(encoding="utf-8")
    tinted = QIcon()
    for colour, mode, state in (
        (theme.muted, QIcon.Mode.Normal, QIcon.State.Off),
        (theme.accent, QIcon.Mode.Normal, QIcon.State.On),
        (theme.faint, QIcon.Mode.Disabled, QIcon.State.Off),
    ):
        pixmap = QPixmap(54, 54)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            source = QByteArray(drawing.replace("currentColor", colour).encode())
            QSvgRenderer(source).render(painter)
        tinted.addPixmap(pixmap, mode, state)
    return tinted
