import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStyleOptionViewItem

from tests.gui.user import drop, open_tab, paste, wait_until


def painted(table, row, column):
    option, index = QStyleOptionViewItem(), table.model().index(row, column)
    option.initFrom(table)
    option.rect = table.visualRect(index)
    table.itemDelegate().initStyleOption(option, index)
    return option.text


def tip(table, section):
    return table.model().headerData(section, Qt.Horizontal, Qt.ToolTipRole) or ""


def test_cells_are_rounded_and_headers_tell_of_gaps_and_groups(window):
    paste(window, "kind,x,y\nb-1,-0.12345678901234568,1.5\nb-1,,2.5\na,3.5,0.5\n,4.5,7.5\n")
    open_tab(window.workspace.tabs, window.workspace.data)
    table = window.workspace.data.preview.table
    wait_until(lambda: "Gaps" in tip(table, 1) and "Gaps" in tip(table, 2))
    assert "Gaps: 25.0 %\n2 groups\n  b-1: 2 rows\n  a: 1 row" in tip(table, 1)
    assert "Gaps: 25.0 %\nFrom −0.123457 to 4.5" in tip(table, 2)
    table.setColumnWidth(2, 70)
    assert painted(table, 0, 1) == "b-1"
    assert painted(table, 0, 2) in ("−0.123", "−0.1235", "−0.12346")
    assert "−0.12345678901234568" in table.model().index(0, 2).data(Qt.ToolTipRole)


def test_only_the_columns_in_sight_are_summarised(window, tmp_path):
    values = np.random.default_rng(0).normal(size=(12, 3000))
    values[0] = np.nan
    np.save(tmp_path / "wide.npy", values)
    drop(window, tmp_path / "wide.npy")
    data = window.workspace.data
    open_tab(window.workspace.tabs, data)
    wait_until(data.summaries.with_gaps)
    bar = data.preview.table.horizontalScrollBar()
    bar.setValue(bar.maximum())
    wait_until(lambda: max(data.summaries.with_gaps()) > 2990)
    assert len(data.summaries.with_gaps()) < 60
