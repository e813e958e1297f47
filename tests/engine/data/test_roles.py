import numpy as np
import pytest

from engine.data.dataset import Column, Role
from engine.data.roles import assemble, label_note

RANDOM = np.random.default_rng(0)
ROWS = 100
NOISE = RANDOM.normal(size=(ROWS, 40))
COUNTER = np.arange(1, ROWS + 1)
RATING = RANDOM.integers(1, 6, ROWS)
AMOUNT = RANDOM.integers(200, 900, ROWS)


def table(names, *parts):
    columns = [Column(name, slot=slot) for slot, name in enumerate(names)]
    return assemble("table", np.column_stack(parts).astype(float), columns)


def reasons(dataset):
    return {column.name: column.reason for column in dataset.columns if column.role is Role.LABEL}


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("id", COUNTER, "id"),
        ("PatientID", AMOUNT, "id"),
        ("Sample Number", RATING, "id"),
        ("No.", COUNTER[::-1], "id"),
        ("subject", RATING, "id"),
        ("n", COUNTER, "row counter"),
        ("", RANDOM.permutation(500)[:ROWS], "row names"),
        ("Class", RATING, "class"),
        ("treatment_group", RATING, "class"),
        ("year", RATING + 2000, "year"),
        ("Date", AMOUNT + 45_000, "date"),
        ("Time (s)", np.cumsum(AMOUNT) / 7, "time"),
        ("time_ms", RANDOM.permutation(COUNTER) / 4, "time"),
    ],
)
def test_labels(name, cells, reason):
    dataset = table([name, "x", "y"], cells, NOISE[:, :2])
    assert reasons(dataset) == {name or "Column 1": reason}


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *[(name, RATING) for name in ("Q1", "quality", "class size", "number of species", "NO")],
        *[(name, AMOUNT) for name in ("width", "lipid", "acid", "cell number", "index", "target")],
        *[(name, AMOUNT) for name in ("time", "T", "species", "rain per year", "year")],
        ("reaction time", np.sort(AMOUNT)),
        ("years of schooling", RATING + 8),
        ("students per class", RATING + 20),
        ("trust in group", RATING),
        ("ID", NOISE[:, 5]),
        ("rank", RANDOM.permutation(COUNTER)),
        ("flowering date", RATING + 120),
        ("condition", np.where(COUNTER > 95, RATING, 3)),
        ("species number", RATING),
    ],
)
def test_measurements(name, cells):
    assert reasons(table([name, "x", "y"], cells, NOISE[:, :2])) == {}


@pytest.mark.parametrize("n_rows", [3, 50])
@pytest.mark.parametrize("names", [["", "", ""], ["a", "b", "c"]])
def test_points_on_a_line_are_all_measurements(names, n_rows):
    assert reasons(table(names, *[COUNTER[:n_rows]] * 3)) == {}


def test_spectrum():
    wavelengths = [f"{900 + 2 * step} nm" for step in range(39)]
    assert list(reasons(table(["octane", *wavelengths], NOISE))) == ["octane"]
    assert reasons(table(["Amount", *(f"V{step + 1}" for step in range(39))], NOISE)) == {}


def test_unnamed_last_column():
    assert reasons(table([""] * 5, NOISE[:, :4], COUNTER % 4)) == {"Column 5": "class"}
    assert reasons(table([""] * 5, NOISE[:, :4], RATING)) == {}
    assert reasons(table([""] * 40, np.random.default_rng(1).integers(1, 6, (ROWS, 40)))) == {}


def test_order_of_rows_and_columns_does_not_matter():
    names = np.array(["id", "x", "year", "y", "group"])
    values = np.column_stack([COUNTER, NOISE[:, 0], RATING + 2000, AMOUNT, RATING])
    shuffled = np.random.default_rng(1).permutation(values)[:, ::-1]
    expected = {"id": "id", "year": "year", "group": "class"}
    assert reasons(table(names, values)) == reasons(table(names[::-1], shuffled)) == expected


def test_note_names_only_what_is_still_a_label():
    dataset = table(["id", "year", "x"], COUNTER, RATING + 2000, AMOUNT)
    assert "id (id) and year (year)" in label_note(dataset, dataset.roles)
    changed = (Role.IGNORED, Role.LABEL, Role.LABEL)
    assert label_note(dataset, changed) == "Kept out of the fit as a label: year (year)."
    assert label_note(dataset, (Role.MEASUREMENT,) * 3) is None
    assert dataset.notes == ()
