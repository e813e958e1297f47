"""Rows as pictures, where rows are images."""

import base64

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage

from engine.core.arrays import Numbers
from engine.data.images import Pixels, pixels_of, to_bytes
from gui.model.session import Session
from gui.plots.export import encode_png

THUMBNAIL_SIDE = 96


def session_pixels(session: Session) -> Pixels | None:
    """None unless the rows are images, by their own shape or by the user's."""
    if not (session.dataset and session.recipe):
        return None
    return pixels_of(session.dataset, session.recipe.roles, session.display.image_shape)


def as_image(picture: Numbers, span: tuple[float, float]) -> QImage:
    """A grey or colour `picture`, with `span` running from black to white."""
    cells = to_bytes(picture, span)
    kind = QImage.Format.Format_RGB888 if cells.ndim == 3 else QImage.Format.Format_Grayscale8
    image = QImage(cells.data, cells.shape[1], cells.shape[0], cells.strides[0], kind)
    return image.convertToFormat(QImage.Format.Format_RGB32)


def thumbnail_html(session: Session, row: int) -> str:
    """An <img> of the data set's `row` for a tooltip; empty unless rows are images."""
    if not (pixels := session_pixels(session)):
        return ""
    image = as_image(pixels.of_row(row), pixels.span)
    shrinks = max(image.width(), image.height()) > THUMBNAIL_SIDE
    modes = Qt.TransformationMode
    mode = modes.SmoothTransformation if shrinks else modes.FastTransformation
    image = image.scaled(THUMBNAIL_SIDE, THUMBNAIL_SIDE, Qt.AspectRatioMode.KeepAspectRatio, mode)
    return f"<img src='data:image/png;base64,{base64.b64encode(encode_png(image)).decode()}'>"
