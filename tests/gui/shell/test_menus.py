import csv

import numpy as np
import pytest

from tests.gui.user import CTRL, answer_file_dialog, click


def export(window, name, path):
    window.menus.named[f"{name.capitalize()}…"].trigger()
    assert answer_file_dialog(window, path) == f"wine_{name}.csv"
    with path.with_suffix(".csv").open(encoding="utf-8-sig") as file:
        heading, *rows = csv.reader(file)
    return heading, np.array(rows)


@pytest.mark.usefixtures("wine")
def test_exports_match_what_is_on_show(window, session, explore, view, tmp_path):
    click(view, view.legend[1].center(), CTRL)
    click(window.status.exclude)
    click(explore.projection.flips[0])
    explore.scree.slider.box.setValue(2)
    values = session.dataset.values[59:]
    eigenvalues = np.linalg.eigvalsh(np.corrcoef(values.T))[::-1]

    heading, scores = export(window, "scores", tmp_path / "scores")
    assert heading == ["row", "cultivar", "PC1", "PC2"]
    assert scores[0, :2].tolist() == ["60", "class_1"]
    drawn = view.cloud.places[:2].T * view.cloud.units[:2]
    assert scores[:, 2:].astype(float) == pytest.approx(drawn, abs=1e-5)
    axes = export(window, "axes", tmp_path / "axes")[1][:, 1:].astype(float)
    standardised = (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)
    assert standardised @ axes == pytest.approx(drawn, abs=1e-5)
    loadings = export(window, "loadings", tmp_path / "loadings")[1][:, 1:].astype(float)
    assert loadings == pytest.approx(axes * np.sqrt(eigenvalues[:2]))
    variances = export(window, "variances", tmp_path / "variances")[1]
    assert variances[:, 1].astype(float) == pytest.approx(eigenvalues)
    assert window.status.message.text() == f"Saved {tmp_path / 'variances.csv'}"


def test_with_nothing_open_there_is_nothing_to_undo_or_export(window):
    named = window.menus.named
    assert not any(named[each].isEnabled() for each in ("Undo", "Redo", "Clear Selection"))
    assert not named["Scores…"].parent().isEnabled()
