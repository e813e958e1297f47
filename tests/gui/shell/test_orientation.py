"""Turned and spread tables, and matrices of pairs, in the window."""

from pathlib import Path

import pytest
from PySide6.QtCore import QPointF

from engine.writers.tables import tables_of
from tests.gui.user import click, drop, settle

CASES = Path(__file__).parents[2] / "cases" / "tables"


def press(window, kind):
    (line,) = [each for each in window.workspace.checks.lines if each.check.kind == kind]
    click(line.act, wait=False)
    settle(window)


def shape(session):
    return len(session.result.rows), len(session.result.columns)


def test_a_gene_table_opens_turned_and_goes_both_ways(window, session, sidebar):
    drop(window, CASES / "gene_lengths.txt")
    assert shape(session) == (6, 60) and sidebar.transposed.isChecked()
    press(window, "samples-in-columns")
    assert shape(session) == (60, 6) and not sidebar.transposed.isChecked()
    click(sidebar.transposed)
    assert shape(session) == (6, 60)


def test_annotations_are_shown(window, session, explore):
    drop(window, CASES / "gene_lengths.txt")
    bars = explore.loadings.view
    bars.grab()
    tip = bars.describe(QPointF(bars.width() / 2, bars.height() / 2))
    assert "Length: " in tip and "Strand: " in tip
    window.workspace.tabs.setCurrentWidget(window.workspace.data)
    settle(window)
    assert window.workspace.data.columns.about.text().endswith("Strand: + · Length: 690")


def test_a_long_table_goes_both_ways(window, session):
    drop(window, CASES / "long_format.csv")
    for expected in ((8, 4), (32, 2), (8, 4)):
        assert shape(session) == expected
        press(window, "long-table")


@pytest.mark.parametrize("name", ["correlations.csv", "distances.csv"])
def test_a_matrix_offers_nothing_that_needs_samples(window, session, explore, name):
    drop(window, CASES / name)
    assert session.display.names and "outliers" not in tables_of(session.result)
    assert not explore.details.isTabVisible(explore.details.indexOf(explore.outliers))
    for tab in (window.workspace.stability, window.workspace.reconstruct):
        window.workspace.tabs.setCurrentWidget(tab)
        settle(window)
        assert tab.content.notice.isVisible()
        assert "needs the samples" in tab.content.notice.message.text()
