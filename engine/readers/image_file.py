"""One image file as an array, upright and at its own depth."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from engine.arrays import Numbers
from engine.errors import InputError

# Only these decoders are tried, whatever a file's content claims to be.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM")


@dataclass(frozen=True, eq=False)
class Decoded:
    """`pixels` is (height, width) or (height, width, 3). `losses` say what was done to get it."""

    pixels: Numbers
    losses: list[str]


def pixel_count(folder: Path, name: str) -> int:
    """From the header alone."""
    with _opened(folder, name) as image:
        return image.width * image.height


def decode(folder: Path, name: str) -> Decoded:
    with _opened(folder, name) as stored:
        losses = ["Read only the first frame of"] if getattr(stored, "is_animated", False) else []
        is_deep, is_netpbm = _is_deep(stored), stored.format == "PPM"
        image = ImageOps.exif_transpose(stored)
        if image.mode.startswith("I;16") or (image.mode == "I" and is_netpbm):
            return Decoded(np.asarray(image).astype(np.uint16), losses)
        if image.mode in ("I", "F"):
            return Decoded(np.asarray(image), losses)
        if is_deep:
            losses.append("Read 16-bit colour or transparency at 8 bits in")
        if image.has_transparency_data:
            image = image.convert("RGBA")
            if np.asarray(image)[..., 3].min() < 255:
                losses.append("Put white behind the transparent parts of")
                image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
        pixels = np.asarray(image if image.mode == "L" else image.convert("RGB"))
    is_grey = pixels.ndim == 3 and (pixels == pixels[..., :1]).all()
    return Decoded(pixels[..., 0].copy() if is_grey else pixels, losses)


def fit_to(pixels: Numbers, height: int, width: int) -> Numbers:
    """Scaled to cover `height` by `width`, and cropped about the centre."""
    if pixels.ndim == 3:
        return np.dstack([fit_to(plane, height, width) for plane in np.moveaxis(pixels, 2, 0)])
    plane = Image.fromarray(pixels.astype(np.float32))
    fitted = np.asarray(ImageOps.fit(plane, (width, height), Image.Resampling.BILINEAR))
    return fitted if pixels.dtype.kind == "f" else fitted.round().astype(pixels.dtype)


def _is_deep(image: Image.Image) -> bool:
    """Whether the file has 16 bits a channel. Pillow keeps them only for plain grey."""
    tiles = getattr(image, "tile", [])
    if image.format == "PPM":
        return any(isinstance(t.args, tuple) and t.args[-1] > 255 for t in tiles)
    return image.format in ("PNG", "TIFF") and any(";16" in str(t.args) for t in tiles)


@contextmanager
def _opened(folder: Path, name: str) -> Iterator[Image.Image]:
    try:
        # Given a path, Pillow maps a plain TIFF, and then scrambles one that needs turning.
        with (folder / name).open("rb") as file, Image.open(file, formats=_FORMATS) as image:
            yield image
    except Image.DecompressionBombError:
        raise InputError(f"{name} is far too large. Shrink it first.") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        cause = getattr(error, "strerror", "") or "it is damaged, or is not what its name says"
        raise InputError(f"{name} cannot be decoded: {cause.lower()}.") from None
