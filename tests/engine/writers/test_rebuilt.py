import csv

import numpy as np
import pytest
from PIL import Image

from engine.core.errors import Cancelled, InputError
from engine.core.progress import Progress
from engine.data.images import pixels_of
from engine.data.recipe import Recipe, Scale
from engine.methods.pipeline import reduce
from engine.readers import read
from engine.writers.images import write_rebuilt_images
from engine.writers.tables import write_rebuilt


def test_the_table_keeps_row_numbers_labels_and_constant_columns(tmp_path):
    (tmp_path / "in.csv").write_text("x,row,same,y\n1,a,7,10\n9,b,7,0\n2,=c,7,20\n4,d,7,40\n")
    dataset = read(tmp_path / "in.csv")
    result = reduce(dataset, Recipe(dataset.roles, excluded=np.array([1])))
    write_rebuilt(result, 1, tmp_path / "out.csv")
    header, *lines = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert header == ["row_number", "x", "row", "same", "y"]
    assert [line.pop(2) for line in lines] == ["a", "'=c", "d"]
    assert np.allclose(np.array(lines, float), [[1, 1, 7, 10], [3, 2, 7, 20], [4, 4, 7, 40]])


def fit_images(folder, shape, kind):
    (folder / "a").mkdir(parents=True)
    random = np.random.default_rng(0)
    for name in ("a/1.png", "a/1.tif", "z.png"):
        picture = random.integers(np.iinfo(kind).max, size=shape, dtype=kind)
        picture[0, 0] = 5
        Image.fromarray(picture).save(folder / name)
    dataset = read(folder)
    return reduce(dataset, Recipe(dataset.roles, Scale.NONE)), pixels_of(dataset, dataset.roles)


@pytest.mark.parametrize(("shape", "kind"), [((5, 4, 3), np.uint8), ((5, 4), np.uint16)])
def test_every_component_gives_the_images_back(tmp_path, shape, kind):
    result, pixels = fit_images(tmp_path / "in", shape, kind)
    write_rebuilt_images(result, 2, pixels, tmp_path / "out")
    again = read(tmp_path / "out")
    assert np.array_equal(again.values, result.dataset.values)
    assert again.columns[1].text.names == ("a/1.png", "a/1_row_2.png", "z.png")
    write_rebuilt(result, 2, tmp_path / "out.csv")
    assert read(tmp_path / "out.csv").image_shape == shape


def test_images_replace_nothing_and_a_cancelled_export_leaves_nothing(tmp_path):
    result, pixels = fit_images(tmp_path / "in", (5, 4), np.uint8)
    with pytest.raises(InputError, match="exists already"):
        write_rebuilt_images(result, 1, pixels, tmp_path / "in")

    def cancel(fraction, *_):
        if fraction > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        write_rebuilt_images(result, 1, pixels, tmp_path / "out", Progress(cancel))
    assert [path.name for path in tmp_path.iterdir()] == ["in"]
