import numpy as np
import pytest

from engine.data.dataset import Role
from engine.readers import read


@pytest.mark.parametrize(
    ("name", "shape", "numeric_labels", "first_row_starts"),
    [
        ("tables/USArrests.csv", (50, 4), [], [13.2, 236]),
        ("tables/digits.csv", (1797, 64), ["digit"], [0, 0, 5]),
        ("tables/gasoline_nir.csv", (60, 401), ["octane"], [-0.050193]),
        ("tables/golub_genes_by_samples.tsv", (3051, 38), [], [-1.45769]),
        ("tables/iris.csv", (150, 4), [], [5.1, 3.5]),
        ("tables/ozone_write_table.txt", (112, 11), ["Column 1"], [87, 15.6]),
        ("tables/penguins-raw.csv", (344, 6), ["Sample Number"], [39.1, 18.7]),
        ("tables/penguins.csv", (344, 4), ["year"], [39.1, 18.7]),
        ("tables/seoul_crime_cp949.csv", (31, 10), [], [2, 2, 3, 2, 105, 65, 1395]),
        ("tables/tunisia_temperature_semicolon.csv", (16, 14), [], [12.3, 11.9]),
        ("tables/wine.csv", (178, 13), [], [14.23, 1.71]),
        ("images/mnist_5k.csv.gz", (5000, 784), ["Column 785"], [0, 0]),
    ],
)
def test_real_tables(shared, name, shape, numeric_labels, first_row_starts):
    dataset = read(shared / name)
    numeric = [column for column in dataset.columns if column.slot is not None]
    values = dataset.values[:, [c.slot for c in numeric if c.role is Role.MEASUREMENT]]
    assert values.shape == shape
    assert [column.name for column in numeric if column.role is Role.LABEL] == numeric_labels
    assert values[0, : len(first_row_starts)].tolist() == first_row_starts
    assert np.isnan(values).any() == ("penguins" in name)


def test_korean_names(shared):
    assert read(shared / "tables/seoul_crime_cp949.csv").columns[0].name == "관서명"
