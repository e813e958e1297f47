import re
from decimal import Decimal

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics

from gui.widgets.table import shortened, with_true_minus
from tests.gui.user import open_tab, paste


def test_long_names_can_be_read_in_full_as_text(window):
    paste(window, "x,<b>AFFX-HUMISGF3A/M97935_MA_at</b>\n1.5,2\n2.5,7\n0.5,3")
    data = window.workspace.data
    open_tab(window.workspace.tabs, data)
    in_list = data.columns.model.index(1, 0).data(Qt.ToolTipRole)
    assert "&lt;b&gt;AFFX-HUMISGF3A/M97935_MA_at" in in_list
    in_header = data.preview.model.headerData(2, Qt.Horizontal, Qt.ToolTipRole)
    assert in_header.startswith(in_list.removesuffix("</p>"))
    assert data.columns.model.index(0, 0).data(Qt.ToolTipRole) is None


@pytest.mark.parametrize(
    "value", [480.6, -0.12345678901234568, 1.2345678901234567e-300, 98765432109876543, 99.96]
)
def test_a_number_is_rounded_at_any_width_and_never_cut(app, value):
    metrics, seen = QFontMetrics(app.font()), set()
    for width in range(10, 240):
        text = shortened(with_true_minus(repr(value)), metrics, width)
        assert "-" not in text
        if text != "…":
            assert metrics.horizontalAdvance(text) <= width
            shown = Decimal(text.replace("−", "-")).normalize()
            half_a_digit = Decimal(5).scaleb(shown.as_tuple().exponent - 1)
            assert abs(shown - Decimal(repr(value))) <= half_a_digit
        seen.add(text)
    assert len(seen) > 2 and with_true_minus(repr(value)) in seen


def test_a_number_among_words_is_whole_or_gone(app):
    metrics = QFontMetrics(app.font())
    seen = {shortened("Band 480.6 of 63995", metrics, width) for width in range(10, 200)}
    assert {run for text in seen for run in re.findall(r"[\d.]+", text)} == {"480.6", "63995"}
    assert "…63995" in seen
