"""Simulated exports of instruments and offices, in which several rules meet."""

import numpy as np
import pandas as pd
import pytest

import eigenlens

METALS = ["Cu", "Zn", "Pb", "Fe"]


def metals(n_rows=20):
    rng = np.random.default_rng(1)
    values = 20 + 3 * rng.normal(size=(n_rows, 1)) + 2 * rng.normal(size=(n_rows, 4))
    return pd.DataFrame(values.round(2), columns=METALS)


@pytest.fixture
def fitted(tmp_path):
    def fit(frame):
        frame.to_csv(tmp_path / "export.csv", index=False)
        details = eigenlens.reduce(tmp_path / "export.csv", k=2).details
        return details["n_rows"], list(details["columns"])

    return fit


def test_a_german_probe_is_a_sample(fitted):
    frame = metals()
    frame.insert(0, "Probe", [f"Ufer {letter}" for letter in "abcdefghijklmnopqrst"])
    assert fitted(frame) == (20, METALS)


@pytest.mark.parametrize("names", [["mean", "std"], ["min", "max", "median", "mean", "sem"]])
def test_closing_statistics_are_left_out(fitted, names):
    assert fitted(pd.concat([metals(), metals().agg(names).round(2)])) == (20, METALS)


@pytest.mark.parametrize("name", ["Code INSEE", "Schlüssel", "RECORD"])
def test_keys_and_record_numbers_are_labels(fitted, name):
    frame = metals()
    frame.insert(0, name, 75101 + np.arange(20))
    assert fitted(frame) == (20, METALS)


def test_a_date_in_parts_is_no_measurement(fitted):
    times = pd.date_range("2020-01-29", periods=120, freq="h")
    parts = pd.DataFrame({"YY": times.year, "MM": times.month, "DD": times.day, "hh": times.hour})
    assert fitted(parts.join(metals(120))) == (120, METALS)


def test_an_axis_before_each_curve_is_no_sample(fitted):
    axis = pd.Series(np.arange(400, 500, 2), name="Wavelength (nm)")
    curves = metals(50)
    frame = pd.concat([each for name in METALS for each in (axis, curves[name])], axis=1)
    assert fitted(frame) == (4, [str(each) for each in axis])


def test_a_peak_list_has_its_samples_in_columns(fitted):
    rng = np.random.default_rng(2)
    areas = np.exp(rng.normal(10, 2, (60, 1)) + rng.normal(0, 0.3, (60, 5)))
    frame = pd.DataFrame(areas, columns=[f"S{at} Peak area" for at in range(5)])
    frame.insert(0, "row retention time", rng.uniform(0, 20, 60))
    frame.insert(0, "row m/z", rng.uniform(100, 900, 60))
    n_rows, columns = fitted(frame)
    assert (n_rows, len(columns)) == (5, 60)


def test_flagged_numbers_keep_their_values(tmp_path):
    flags = np.random.default_rng(3).choice(["", " p", " be", "**"], (20, 4))
    (metals().map("{:.2f}".format) + flags).to_csv(tmp_path / "flags.tsv", sep="\t", index=False)
    result = eigenlens.reduce(tmp_path / "flags.tsv", k=2)
    details = result.details
    assert details["variance_ratio"][0] == pytest.approx(
        np.linalg.eigvalsh(metals().corr())[-1] / 4
    )
    assert any("Flags after numbers" in note for note in result.notes)


def test_years_above_names_need_no_name_for_the_keys(tmp_path):
    rows = metals().set_index([[f"0{1001 + 7 * at}" for at in range(20)], ["Kreis"] * 20])
    header = "Tabelle 1\n;;2021;2021;2022;2022\n;;Cu;Zn;Cu;Zn\n"
    (tmp_path / "kreise.csv").write_text(header + rows.to_csv(sep=";", header=False))
    details = eigenlens.reduce(tmp_path / "kreise.csv", k=2).details
    assert details["n_rows"] == 20
    assert list(details["columns"]) == ["2021 · Cu", "2021 · Zn", "2022 · Cu", "2022 · Zn"]


def test_leftover_reads_are_no_genes(fitted):
    rng = np.random.default_rng(4)
    genes = [f"ENSG{at:011}" for at in range(80)]
    frame = pd.DataFrame(rng.poisson(np.exp(rng.normal(5, 1, (82, 1))), (82, 4))).add_prefix("s")
    frame.insert(0, "gene", [*genes, "__no_feature", "__ambiguous"])
    assert fitted(frame) == (4, genes)


def test_spread_columns_take_names_before_codes(fitted):
    frame = metals().assign(Area=list("abcdefghijklmnopqrst")).melt("Area", var_name="Item")
    frame.insert(1, "Item Code", frame["Item"].map({"Cu": 15, "Zn": 27, "Pb": 56, "Fe": 44}))
    assert fitted(frame) == (20, METALS)
