"""A folder of images: each is a row of pixels, and its subfolder is its label."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, ImageSequence, TiffImagePlugin, UnidentifiedImageError

from engine.core.arrays import Numbers
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import count, listing
from engine.data.dataset import Categories, Column, Dataset, Reason, numeric_columns
from engine.data.images import Shape, pixel_names, shape_text
from engine.data.roles import assemble

# Only these decoders are tried, whatever a file's content claims to be.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM")
_OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_BITS_TAG = 258
_PLANES_TAG = 284  # TIFF's PlanarConfiguration; 1 keeps a pixel's colours together
_NUMBERS_TAG = 339  # SampleFormat: 1 is unsigned, 2 signed, 3 floating-point
_WHITE = 65535
_WHITE_BEHIND = "Put white behind the transparent parts of"
MAX_IMAGE_VALUES = 320_000
MAX_VALUES = 500_000_000
_EIGHT_TO_SIXTEEN_BITS = 257

# Pillow can unpack 64-bit floats, but its table of the kinds of TIFF leaves them out.
for _order, _layout in ((b"II", "F;64F"), (b"MM", "F;64BF")):
    TiffImagePlugin.OPEN_INFO.setdefault((_order, 1, (3,), 1, (64,), ()), ("F", _layout))


@dataclass(frozen=True, eq=False)
class Decoded:
    """`pixels` is (height, width) or (height, width, 3). `losses` say what was done to get it."""

    pixels: Numbers
    losses: list[str]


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
    tags = getattr(stored, "tag_v2", {})
    numbers = (*tags.get(_NUMBERS_TAG, (1,)), *tags.get(_BITS_TAG, ()))
    if numbers == (3, 64):
        losses.append("Rounded 64-bit values to 32 bits, or 7 digits, in")
    if stored.mode in ("I", "F") and isinstance(stored, TiffImagePlugin.TiffImageFile):
        stored.tile = [_in_native_order(tile) for tile in stored.tile]
    image = ImageOps.exif_transpose(stored)
    if numbers in ((2, 8), (1, 32)):  # Pillow takes these for their twins of the other sign
        return Decoded(np.asarray(image).view(np.int8 if image.mode == "L" else np.uint32), losses)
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


def _in_native_order(tile: Any) -> Any:
    """libtiff, which undoes any compression, has already put the bytes in this machine's order."""
    if tile.codec_name != "libtiff":
        return tile
    return tile._replace(args=(re.sub(r"B(?=[SF]$)", "N", tile.args[0]), *tile.args[1:]))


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
        if isinstance(error, UnidentifiedImageError) and _is_rare_tiff(folder / name):
            raise InputError(
                f"{name} is a TIFF with a kind of pixel that is not supported. Save the images "
                "with 8 or 16 bits, as 32-bit grey, or as one NPY array."
            ) from None
        cause = getattr(error, "strerror", "") or "it is damaged, or is not what its name says"
        raise InputError(f"{name} cannot be decoded: {cause.lower()}.") from None


def _is_rare_tiff(path: Path) -> bool:
    """Whether its header is sound, and names pixels or a compression that Pillow does not know."""
    try:
        with path.open("rb") as file:
            TiffImagePlugin.TiffImageFile(file)
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        return "unknown" in str(error) or isinstance(error.__cause__, KeyError)
    return False


def read_folder(folder: Path, files: list[str], strays: list[str], progress: Progress) -> Dataset:
    """`files` are the images, and `strays` the other files, as paths within `folder`."""
    depths = _depths(folder, files, progress.part(0.05, 0.05))
    names = [name for name, depth in zip(files, depths, strict=True) for _ in range(depth)]
    if len(names) < 2:
        raise InputError(
            f"the folder holds {count(len(names), 'image')}, and at least two are needed. "
            "For a table or a recording, choose the file itself."
        )
    _check_headers(folder, files, depths, progress.part(0.05, 0.2))
    pictures: list[Numbers] = []
    changes: defaultdict[str, list[str]] = defaultdict(list)
    n_values = 0
    for name, depth in zip(files, depths, strict=True):
        for decoded in decode(folder, name, depth):
            progress(0.2 + 0.7 * len(pictures) / len(names))
            pictures.append(decoded.pixels)
            _check_total(n_values := n_values + decoded.pixels.size)
            for loss in decoded.losses:
                changes[loss].append(name)
    values = _stack(pictures, names, changes, progress.part(0.9, 1))
    shape = values.shape[1:]
    notes = [f"Read {count(len(names), 'image')} of {shape_text(shape)} pixels."]
    labels = _labels(_shown(names))
    if len(names) > len(files):
        notes.append(f"Each page of the {count(len(files), 'TIFF stack')} is a row.")
        pages = np.concatenate([np.arange(depth) for depth in depths])
        numbers = tuple(str(page + 1) for page in range(max(depths)))
        labels.append(Column("page", reason=Reason.ID, text=Categories(pages, numbers)))
    notes += [
        f"{change} {count(len(changed), 'image')}: {listing(_shown(changed), 3)}."
        for change, changed in changes.items()
    ]
    if strays:
        described = count(len(strays), "file that is not an image", "files that are not images")
        notes.append(f"Skipped {described}: {listing(_shown(strays), 3)}.")
    columns = numeric_columns(pixel_names(shape))
    title = folder.resolve().name
    table = values.reshape(len(names), -1)
    dataset = assemble(title, table, [*labels, *columns], notes, guess=False)
    return replace(dataset, image_shape=shape)


def _shown(names: list[str]) -> list[str]:
    """A name that is not valid Unicode could be neither drawn nor exported."""
    return [name.encode(errors="replace").decode() for name in names]


def _depths(folder: Path, names: list[str], progress: Progress) -> list[int]:
    """The rows that each file gives. Among single pictures, one film would swamp the rest."""
    depths = []
    for name in names:
        progress(0)
        if (depth := stack_depth(folder, name)) == 1:
            return [1] * len(names)
        depths.append(depth)
    return depths


def _check_headers(folder: Path, names: list[str], depths: list[int], progress: Progress) -> None:
    """Refuses what is too large before anything is decoded."""
    sizes: Counter[int] = Counter()
    total = 0
    for name, depth in zip(progress.each(names), depths, strict=True):
        with _opened(folder, name) as image:
            n_pixels = image.width * image.height
        sizes[n_pixels] += depth
        _check_total(total := total + n_pixels * depth)
    _check_image(sizes.most_common(1)[0][0])


def _check_image(n_values: int) -> None:
    if n_values > MAX_IMAGE_VALUES:
        raise InputError(
            f"its images are too large. The limit is {MAX_IMAGE_VALUES:,} values each, which is "
            "640 × 480 in grey or 320 × 320 in colour. Shrink them first."
        )


def _check_total(n_values: int) -> None:
    if n_values > MAX_VALUES:
        raise InputError(
            f"its images hold more than {MAX_VALUES:,} values, the limit. "
            "Shrink them, or open fewer."
        )


def _stack(
    pictures: list[Numbers], names: list[str], changes: dict[str, list[str]], progress: Progress
) -> Numbers:
    """(n_images, *shape) at the commonest size and the greatest depth. Adds to `changes`."""
    size: Shape = Counter(each.shape[:2] for each in pictures).most_common(1)[0][0]
    shape = (*size, 3) if any(each.ndim == 3 for each in pictures) else size
    _check_image(int(np.prod(shape)))
    _check_total(int(np.prod(shape)) * len(pictures))
    values = np.empty((len(pictures), *shape), _common_type(pictures, names))
    for index, (picture, name) in enumerate(zip(progress.each(pictures), names, strict=True)):
        if picture.dtype != values.dtype:
            changes["To match the 16-bit images, multiplied by 257 the values of"].append(name)
            picture = picture.astype(np.uint16) * _EIGHT_TO_SIXTEEN_BITS
        if picture.shape[:2] != size:
            changes["To match the commonest size, scaled and cropped"].append(name)
            picture = fit_to(picture, *size)
        if picture.ndim < len(shape):
            changes["To match the colour images, repeated the grey of"].append(name)
            picture = picture[..., None]
        values[index] = picture
    return values


def _common_type(pictures: list[Numbers], names: list[str]) -> np.dtype[np.generic]:
    examples = {picture.dtype: name for picture, name in zip(pictures, names, strict=True)}
    if len(examples) > 1 and any(kind not in (np.uint8, np.uint16) for kind in examples):
        kinds = listing([f"{name} is {kind}" for kind, name in examples.items()])
        raise InputError(f"its images have no common scale: {kinds}. Save them all alike.")
    return np.result_type(*examples)


def _labels(names: list[str]) -> list[Column]:
    order = {name: code for code, name in enumerate(dict.fromkeys(names))}
    cells = Categories(np.array([order[name] for name in names]), tuple(order))
    files = Column("file", reason=Reason.FILE_NAME, text=cells)
    places = [name.rpartition("/")[0] for name in names]
    if not any(places):
        return [files]
    codes = {place: code for code, place in enumerate(filter(None, dict.fromkeys(places)))}
    folders = Categories(np.array([codes.get(place, -1) for place in places]), tuple(codes))
    return [Column("folder", reason="text", text=folders), files]
