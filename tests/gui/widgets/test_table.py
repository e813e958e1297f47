from PySide6.QtCore import Qt

from tests.gui.user import open_tab, paste


def test_long_names_can_be_read_in_full_as_text(window):
    paste(window, "x,<b>AFFX-HUMISGF3A/M97935_MA_at</b>\n1.5,2\n2.5,7\n0.5,3")
    data = window.workspace.data
    open_tab(window.workspace.tabs, data)
    in_list = data.columns.model.index(1, 0).data(Qt.ToolTipRole)
    assert "&lt;b&gt;AFFX-HUMISGF3A/M97935_MA_at" in in_list
    assert data.preview.model.headerData(2, Qt.Horizontal, Qt.ToolTipRole) == in_list
    assert data.columns.model.index(0, 0).data(Qt.ToolTipRole) is None
