import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from engine.core.errors import InputError
from engine.data.dataset import Role
from engine.readers import parquet, read
from tests.engine.tables import BUNDLED


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """Tiny row groups and batches, so that every table comes in pieces."""
    monkeypatch.setattr(parquet, "_BATCH_CELLS", 6)
    monkeypatch.setattr(parquet, "_MIN_COLUMNS_AT_ONCE", 2)

    def save(table):
        pq.write_table(pa.table(table), tmp_path / "a.parquet", row_group_size=2)
        return tmp_path / "a.parquet"

    return save


def cells(dataset):
    rows = range(dataset.n_rows)
    return {column.name: [dataset.cell(row, column) for row in rows] for column in dataset.columns}


def test_the_same_as_from_csv(saved):
    path = BUNDLED / "penguins.csv"
    options = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    ours, text = read(saved(pyarrow.csv.read_csv(path, convert_options=options))), read(path)
    assert cells(ours) == cells(text)
    assert ours.roles == text.roles


def test_every_type(saved):
    dataset = read(
        saved(
            {
                "whole": [1, None, 3],
                "price": [Decimal("0.30"), Decimal("1.15"), None],
                "id": [2**60 + 1, 2**60 + 2, 5],
                "ok": [True, None, False],
                "종": pa.array(["가", None, "나"]).dictionary_encode(),
                "note": ["=1+1", "", "b"],
                "day": [datetime.date(2024, 3, 1), None, datetime.date(2024, 3, 2)],
                "v": [[1.5, 2.0], None, [3.0, None]],
                "nested": [{"a": 1}] * 3,
                "ragged": [[1], [1, 2], []],
            }
        )
    )
    assert cells(dataset) == {
        "whole": ["1", "", "3"],
        "price": ["0.3", "1.15", ""],
        "id": [str(2**60 + 1), str(2**60 + 2), "5"],
        "ok": ["true", "", "false"],
        "종": ["가", "", "나"],
        "note": ["=1+1", "", "b"],
        "day": ["2024-03-01", "", "2024-03-02"],
        "v 1": ["1.5", "", "3"],
        "v 2": ["2", "", ""],
    }
    measured = [column.name for column in dataset.columns if column.role is Role.MEASUREMENT]
    assert measured == ["whole", "price", "v 1", "v 2"]
    assert "nested and ragged" in dataset.notes[0]


def test_repeated_and_dotted_names(saved):
    values = np.arange(12, dtype=np.float32).reshape(4, 3) ** 2
    dataset = read(saved(pa.table(list(values), names=["a", "a.b", "a", "a"])))
    assert_array_equal(dataset.values, values.T)
    assert dataset.values.dtype == np.float32
    assert list(cells(dataset)) == ["a", "a.b", "a (2)", "a (3)"]


def test_the_index_of_pandas_is_no_measurement(saved):
    table = pa.table({"x": [1.5, 2, 4], "y": [3.5, 1, 2], "__index_level_0__": [7, 2, 40]})
    marked = table.replace_schema_metadata({"pandas": '{"index_columns": ["__index_level_0__"]}'})
    index = read(saved(marked)).columns[2]
    assert (index.name, index.role) == ("index", Role.LABEL)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"a": ["x", "y"]}, "no column holds numbers"),
        ({"a": pa.array([], pa.float64())}, "no rows"),
        ({"v": [[1, 2]] * 1001 + [[1]]}, "row 1,002, the list v has a length of 1, not 2"),
    ],
)
def test_refusals(saved, table, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(table))


def test_damaged_files(saved):
    path = saved({"a": np.arange(9.0)})
    whole = path.read_bytes()
    for damaged in (whole[:-20], whole[:4] + bytes(40) + whole[44:], bytes(range(99))):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            read(path)


def test_labels_survive_being_read_in_slices(monkeypatch):
    monkeypatch.setattr(parquet, "_BATCH_CELLS", 6)
    dataset = read(Path(__file__).parents[2] / "cases" / "arrays" / "labels_old_pyarrow.parquet")
    assert cells(dataset)["name"] == ["s1", "", "s3", "s4", "s5", "", "s7", "s8"]
