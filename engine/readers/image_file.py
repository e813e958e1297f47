"""One image file as an array, upright and at its own depth."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from engine.arrays import Numbers
from engine.errors import InputError

# Only these decoders are tried, whatever a file's content claims to be.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM")
_OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_BITS_TAG = 258
_PLANES_TAG = 284  # TIFF's PlanarConfiguration; 1 keeps a pixel's colours together
_WHITE = 65535
_WHITE_BEHIND = "Put white behind the transparent parts of"


@dataclass(frozen=True, eq=False)
class Decoded:
    """`pixels` is (height, width) or (height, width, 3). `losses` say what was done to get it."""

    pixels: Numbers
    losses: list[str]


def pixel_count(folder: Path, name: str) -> int:
    """From the header alone."""
    with _opened(folder, name) as image:
        return image.width * image.height


def stack_depth(folder: Path, name: str) -> int:
    """The pages of a TIFF whose pages are all of one size, unlike a preview's; otherwise 1."""
    with _opened(folder, name) as image:
        if image.format != "TIFF":
            return 1
        sizes = [page.size for page in ImageSequence.Iterator(image)]
        return len(sizes) if len(set(sizes)) == 1 else 1


def decode(folder: Path, name: str, n_pages: int = 1) -> Iterator[Decoded]:
    """The first `n_pages` frames."""
    with _opened(folder, name) as stored:
        is_cut = n_pages == 1 and getattr(stored, "is_animated", False)
        for page in range(n_pages):
            stored.seek(page)
            yield _frame(stored, folder, name, ["Read only the first frame of"] * is_cut)


def _frame(stored: Image.Image, folder: Path, name: str, losses: list[str]) -> Decoded:
    is_deep, is_netpbm = _is_deep(stored), stored.format == "PPM"
    if is_deep and _splits_into_bytes(stored):
        return _deep_colour(folder, name, stored.tell(), losses)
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
            losses.append(_WHITE_BEHIND)
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    pixels = np.asarray(image if image.mode == "L" else image.convert("RGB"))
    return Decoded(_grey_if_alike(pixels), losses)


def _grey_if_alike(pixels: Numbers) -> Numbers:
    is_grey = pixels.ndim == 3 and (pixels == pixels[..., :1]).all()
    return pixels[..., 0].copy() if is_grey else pixels


def _splits_into_bytes(image: Any) -> bool:
    """Whether `_deep_colour` can read this deep image: plain RGB or RGBA."""
    if image.format == "PPM":
        return bool(image.mode == "RGB" and image.tile[0].codec_name == "ppm")
    layouts = {each.args if isinstance(each.args, str) else each.args[0] for each in image.tile}
    return layouts in (set("RGB"), set("RGBA")) or (
        {each[:-1] for each in layouts} <= {"RGB;16", "RGBA;16", "RGBX;16"}
        and "transparency" not in image.info
        and getattr(image, "tag_v2", {}).get(_PLANES_TAG, 1) == 1
    )


def _deep_colour(folder: Path, name: str, page: int, losses: list[str]) -> Decoded:
    """Pillow keeps each value's high byte. Told the other byte order, it gives the low one."""

    def half(low: bool) -> tuple[Numbers, int]:
        image: Any
        with _opened(folder, name) as image:
            image.seek(page)
            white, tiles = _WHITE, []
            for tile in image.tile:
                if image.format == "PPM":
                    white, tile = tile.args[-1], tile._replace(codec_name="raw", args="RGB;16B")
                layout, *rest = [tile.args] if isinstance(tile.args, str) else tile.args
                if len(layout) == 1:  # one colour's plane, which Pillow takes for 8 bits
                    layout += ";16L" if image.tag_v2.prefix == b"II" else ";16B"
                layout = layout[:-1] + _OTHER_ORDER[layout[-1]] if low else layout
                tiles.append(tile._replace(args=(layout, *rest) if rest else layout))
            image.tile = tiles
            return np.asarray(ImageOps.exif_transpose(image)), white

    (high, white), (low, _) = half(False), half(True)
    values = np.minimum((256.0 * high + low) * (_WHITE / white), _WHITE)
    colour, cover = values[..., :3], values[..., 3:] / _WHITE
    if cover.min(initial=1) < 1:
        losses.append(_WHITE_BEHIND)
        colour = colour * cover + _WHITE * (1 - cover)
    return Decoded(_grey_if_alike(colour.round().astype(np.uint16)), losses)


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
    if 16 in getattr(image, "tag_v2", {}).get(_BITS_TAG, ()):
        return True
    return image.format == "PNG" and any(";16" in str(t.args) for t in tiles)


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
