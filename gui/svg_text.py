"""Makes the text in an SVG file readable on computers that lack the app's fonts."""

import re
from html import unescape

from PySide6.QtGui import QFont, QPainterPath

import resources
from gui.theme import FONT_FAMILIES

_TEXT = re.compile(r"<text ([^>]*)>([^<]*)</text>")
_ATTRIBUTE = re.compile(r'([\w-]+)="([^"]*)"')
_TRACED_PX = 1000  # large, so that no outline is fitted to pixels
_STEPS = {
    QPainterPath.ElementType.MoveToElement: "M",
    QPainterPath.ElementType.LineToElement: "L",
    QPainterPath.ElementType.CurveToElement: "C",
    QPainterPath.ElementType.CurveToDataElement: " ",
}


def portable(svg: str) -> str:
    """Latin text falls back on common fonts. None is sure to have Korean, which gets outlines."""
    fallback = f'font-family="{FONT_FAMILIES[0]}, Helvetica, Arial, sans-serif"'
    return _TEXT.sub(_outlined, svg.replace(f'font-family="{",".join(FONT_FAMILIES)}"', fallback))


def _outlined(text: re.Match[str]) -> str:
    """The text itself stays, unseen, so that it can be searched."""
    if not re.search(resources.HANGUL, text[2]):
        return text[0]
    style = dict(_ATTRIBUTE.findall(text[1]))
    font = QFont(FONT_FAMILIES)
    font.setPixelSize(_TRACED_PX)
    font.setWeight(QFont.Weight(int(style["font-weight"])))
    outline = QPainterPath()
    outline.addText(0, 0, font, unescape(text[2]))
    points = map(outline.elementAt, range(outline.elementCount()))
    steps = "".join(f"{_STEPS[each.type]}{each.x:.0f},{each.y:.0f}" for each in points)
    scale = float(style["font-size"]) / _TRACED_PX
    return (
        f'<path fill="{style["fill"]}" fill-opacity="{style["fill-opacity"]}" fill-rule="nonzero" '
        f'stroke="none" transform="translate({style["x"]},{style["y"]}) scale({scale:g})" '
        f'd="{steps}"/>\n'
    ) + re.sub(r'fill-opacity="[^"]*"', 'fill-opacity="0"', text[0], count=1)
