import numpy as np
import pytest

from engine.data.dataset import Role
from engine.readers import read
from tests import stand_ins
from tests.engine.tables import BUNDLED


def assert_read_as(path, shape, numeric_labels, first_row_starts):
    dataset = read(path)
    numeric = [column for column in dataset.columns if column.slot is not None]
    values = dataset.values[:, [c.slot for c in numeric if c.role is Role.MEASUREMENT]]
    assert values.shape == shape
    assert [column.name for column in numeric if column.role is Role.LABEL] == numeric_labels
    assert values[0, : len(first_row_starts)].tolist() == first_row_starts
    assert np.isnan(values).any() == ("penguins" in path.name)


@pytest.mark.parametrize(
    ("name", "shape", "numeric_labels", "first_row_starts"),
    [
        ("digits.csv.gz", (1797, 64), ["digit"], [0, 0, 5]),
        ("iris.csv", (150, 4), [], [5.1, 3.5]),
        ("penguins.csv", (344, 4), ["year"], [39.1, 18.7]),
        ("wine.csv", (178, 13), [], [14.23, 1.71]),
    ],
)
def test_bundled_tables(name, shape, numeric_labels, first_row_starts):
    assert_read_as(BUNDLED / name, shape, numeric_labels, first_row_starts)


@pytest.mark.parametrize(
    ("name", "shape", "numeric_labels", "first_row_starts"),
    [
        ("tables/USArrests.csv", (50, 4), [], [13.2, 236]),
        ("tables/gasoline_nir.csv", (60, 401), ["octane"], [-0.050193]),
        ("tables/golub_genes_by_samples.tsv", (3051, 38), [], [-1.45769]),
        ("tables/ozone_write_table.txt", (112, 11), ["Column 1"], [87, 15.6]),
        ("tables/penguins-raw.csv", (344, 6), ["Sample Number"], [39.1, 18.7]),
        ("tables/seoul_crime_cp949.csv", (31, 10), [], [2, 2, 3, 2, 105, 65, 1395]),
        ("tables/tunisia_temperature_semicolon.csv", (16, 14), [], [12.3, 11.9]),
        ("images/mnist_5k.csv.gz", (5000, 784), ["Column 785"], [0, 0]),
    ],
)
def test_real_tables(shared, name, shape, numeric_labels, first_row_starts):
    assert_read_as(shared / name, shape, numeric_labels, first_row_starts)


def test_korean_names_beside_quoted_thousands(tmp_path):
    path = stand_ins.korean_table(tmp_path)
    assert read(path).columns[0].name == "관서명"
    assert_read_as(path, (3, 2), [], [1395, 477])


def test_korean_names(shared):
    assert read(shared / "tables/seoul_crime_cp949.csv").columns[0].name == "관서명"
