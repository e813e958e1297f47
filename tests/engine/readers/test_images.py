import struct
import zlib
from functools import partial

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits

from engine.core.errors import InputError
from engine.data.images import pixels_of
from engine.readers import images, read
from tests import stand_ins

GREY = np.arange(24, dtype=np.uint8).reshape(6, 4) * 10
COLOUR = np.dstack([GREY, GREY // 2, 255 - GREY])
DEEP = GREY.astype(np.uint16) * 200 + 1


def save(folder, pictures, **options):
    for name, picture in pictures.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(folder / name, **options)
    return folder


def pictures_of(dataset):
    pixels = pixels_of(dataset, dataset.roles)
    return np.array([pixels.of_row(row) for row in range(dataset.n_rows)])


def test_subfolders_label_and_files_name_the_rows_in_natural_order(tmp_path):
    names = ["s2/2.png", "s2/10.PGM", "s10/1.tif"]
    save(tmp_path, {name: GREY + order for order, name in enumerate(names)})
    (tmp_path / "notes.txt").write_text("x")
    (tmp_path / "s2" / "._2.png").write_text("x")
    (tmp_path / "s2" / "loop").symlink_to(tmp_path)
    dataset = read(tmp_path)
    folder, file = dataset.columns[:2]
    assert [dataset.cell(row, file) for row in range(3)] == names
    assert [dataset.cell(row, folder) for row in range(3)] == ["s2", "s2", "s10"]
    assert np.array_equal(pictures_of(dataset), [GREY, GREY + 1, GREY + 2])
    assert dataset.notes[1:] == ("Skipped 1 file that is not an image: notes.txt.",)


@pytest.mark.parametrize(
    ("suffix", "picture"),
    [("png", DEEP), ("tif", DEEP), ("pgm", DEEP), ("tif", GREY / np.float32(7)), ("bmp", COLOUR)],
)
def test_depth_and_colour_are_kept(tmp_path, suffix, picture):
    dataset = read(save(tmp_path, {f"a.{suffix}": picture, f"b.{suffix}": picture}))
    assert np.array_equal(pictures_of(dataset)[0], picture)
    assert len(dataset.notes) == 1


def deep_ppm(pixels):
    return b"P6 4 6 65535\n" + pixels.astype(">u2").tobytes()


def deep_png(pixels):
    """Each line is stored as its difference from the one above, byte by byte."""

    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    lines = pixels.astype(">u2").reshape(6, -1).view(np.uint8)
    body = b"".join(b"\2" + each.tobytes() for each in np.diff(lines, axis=0, prepend=np.uint8(0)))
    header = struct.pack(">IIBBBBB", 4, 6, 16, {3: 2, 4: 6}[pixels.shape[2]], 0, 0, 0)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(body)) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def deep_tiff(order, deflate, pixels):
    body = pixels.astype(f"{order}u2").tobytes()
    body = zlib.compress(body) if deflate else body
    tags = {256: 4, 257: 6, 258: 16, 259: 8 if deflate else 1, 262: 2, 273: 122, 277: 3, 278: 6}
    tags[279] = len(body)
    entries = b"".join(struct.pack(f"{order}HHIHH", tag, 3, 1, n, 0) for tag, n in tags.items())
    mark = b"II" if order == "<" else b"MM"
    return mark + struct.pack(f"{order}HIH", 42, 8, len(tags)) + entries + bytes(4) + body


@pytest.mark.parametrize(
    ("suffix", "encode"),
    [("ppm", deep_ppm), ("png", deep_png)]
    + [("tif", partial(deep_tiff, order, deflate)) for order in "<>" for deflate in (False, True)],
)
def test_deep_colour_keeps_every_bit(tmp_path, suffix, encode):
    pictures = np.random.default_rng(0).integers(0, 65536, (2, 6, 4, 3))
    for name, picture in zip("ab", pictures, strict=True):
        (tmp_path / f"{name}.{suffix}").write_bytes(encode(picture))
    dataset = read(tmp_path)
    assert np.array_equal(pictures_of(dataset), pictures)
    assert len(dataset.notes) == 1


def test_deep_transparency_is_laid_on_white(tmp_path):
    picture = np.full((6, 4, 4), [1001, 2002, 3003, 65535])
    picture[0, :, 3] = 0
    for name in "ab":
        (tmp_path / f"{name}.png").write_bytes(deep_png(picture))
    found = pictures_of(read(tmp_path))[0]
    assert (found[0] == 65535).all() and np.array_equal(found[1:], picture[1:, :, :3])


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_exif_turns_images_upright(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    save(tmp_path, {f"b.{suffix}": np.rot90(GREY)}, exif=exif)
    assert np.array_equal(pictures_of(read(save(tmp_path, {"a.png": GREY}))), [GREY, GREY])


def test_mixed_images_are_made_alike_with_notes(tmp_path):
    clear = np.zeros((6, 4, 4), np.uint8)
    large = np.full((12, 20), 9, np.uint8)
    dataset = read(save(tmp_path, {"a.png": DEEP, "b.png": COLOUR, "c.png": large, "d.png": clear}))
    deep, colour, resized, white = pictures_of(dataset)
    assert np.array_equal(deep, np.dstack([DEEP] * 3))
    assert np.array_equal(colour, COLOUR.astype(int) * 257)
    assert (resized == 9 * 257).all()
    assert (white == 65535).all()
    for words in ("cropped 1 image: c.png", "257", "repeated the grey", "transparent"):
        assert words in " ".join(dataset.notes)


def test_refusals_name_the_cause(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="holds 1 image"):
        read(save(tmp_path, {"a.png": GREY}))
    with pytest.raises(InputError, match="Open the folder"):
        read(tmp_path / "a.png")
    with pytest.raises(InputError, match=r"no common scale.*b\.tif is float32"):
        read(save(tmp_path, {"b.tif": GREY.astype(np.float32)}))
    (tmp_path / "b.tif").write_text("not an image")
    with pytest.raises(InputError, match=r"b\.tif cannot be decoded"):
        read(tmp_path)
    monkeypatch.setattr(images, "decode", None)
    photo = np.zeros((600, 800), np.uint8)
    with pytest.raises(InputError, match="320,000 values"):
        read(save(tmp_path / "large", {"a.png": photo, "b.png": photo}))


@pytest.mark.parametrize(
    ("stored", "shown"),
    [(GREY, GREY), (GREY[..., None], GREY), (COLOUR, COLOUR), (COLOUR.transpose(2, 0, 1), COLOUR)],
)
def test_arrays_of_images(tmp_path, stored, shown):
    np.save(tmp_path / "stack.npy", np.array([stored, stored]))
    assert np.array_equal(pictures_of(read(tmp_path / "stack.npy"))[1], shown)


def test_names_give_a_shape_only_in_line_order(tmp_path):
    path = tmp_path / "table.csv"
    for order, shape in (("C", (6, 4)), ("F", None)):
        names = np.array([[f"{down}x{across}" for across in range(1, 5)] for down in range(1, 7)])
        header = ",".join(names.ravel(order))
        np.savetxt(
            path, [GREY.ravel(), GREY.ravel() + 1], delimiter=",", header=header, comments=""
        )
        assert read(path).image_shape == shape


def test_a_square_count_of_other_values_is_no_image(tmp_path):
    noise = np.random.default_rng(0).normal(size=(50, 100))
    for values in (noise, noise.cumsum(axis=1)):
        np.save(tmp_path / "table.npy", values)
        assert read(tmp_path / "table.npy").image_shape is None


def test_rows_of_pixels_with_no_header_and_the_class_last(tmp_path):
    digits = load_digits()
    enlarged = np.kron(digits.images[:500], np.full((3, 3), 15))
    pixels = np.pad(enlarged, [(0, 0), (2, 2), (2, 2)]).reshape(500, -1)  # framed as MNIST is
    np.savetxt(tmp_path / "digits.csv.gz", np.c_[pixels, digits.target[:500]], "%d", ",")
    dataset = read(tmp_path / "digits.csv.gz")
    assert dataset.image_shape == (28, 28)
    assert len(dataset.starting_slots) == 784


def test_pixels_are_the_bytes_of_their_file(tmp_path):
    faces = read(folder := stand_ins.image_folder(tmp_path))
    assert (faces.n_rows, faces.image_shape) == (6, (12, 9))
    assert faces.values[3].tobytes() == (folder / "s2" / "1.pgm").read_bytes()[-12 * 9 :]


def test_real_images(shared):
    faces = read(shared / "images" / "orl_faces")
    assert (faces.n_rows, faces.image_shape) == (400, (112, 92))
    stored = (shared / "images" / "orl_faces" / "s2" / "1.pgm").read_bytes()
    assert faces.values[10].tobytes() == stored[-112 * 92 :]
    assert read(shared / "images" / "mnist_5k.csv.gz").image_shape == (28, 28)


@pytest.mark.parametrize("order", "<>")
def test_deep_colour_in_separate_planes(tmp_path, order):
    picture = np.random.default_rng(0).integers(0, 65536, (6, 4, 3))
    tags = {256: 4, 257: 6, 258: 16, 259: 1, 262: 2, 277: 3, 278: 6, 284: 2}
    entries = {tag: struct.pack(f"{order}HHIHH", tag, 3, 1, n, 0) for tag, n in tags.items()}
    for tag, place in ((273, 134), (279, 140)):  # where the three planes start, and their sizes
        entries[tag] = struct.pack(f"{order}HHII", tag, 3, 3, place)
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HIH", 42, 8, len(entries))
    head += b"".join(entries[tag] for tag in sorted(entries)) + bytes(4)
    head += struct.pack(f"{order}6H", 146, 194, 242, 48, 48, 48)
    for name in "ab":
        planes = np.moveaxis(picture, 2, 0).astype(f"{order}u2")
        (tmp_path / f"{name}.tif").write_bytes(head + planes.tobytes())
    assert np.array_equal(pictures_of(read(tmp_path))[0], picture)


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_stacks_give_a_row_for_each_page_unless_they_lie_among_pictures(tmp_path, compression):
    pages = [DEEP + step for step in range(5)]
    for name, stack in (("a.tif", pages[:3]), ("b.tif", pages[3:])):
        more = [Image.fromarray(each) for each in stack[1:]]
        save(tmp_path, {name: stack[0]}, save_all=True, append_images=more, compression=compression)
    dataset = read(tmp_path)
    assert np.array_equal(pictures_of(dataset), pages)
    assert [dataset.cell(3, column) for column in dataset.columns[:2]] == ["b.tif", "1"]
    mixed = read(save(tmp_path, {"c.png": DEEP}))
    assert mixed.n_rows == 3 and "only the first frame of 2 images" in mixed.notes[1]
