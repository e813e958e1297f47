"""No export replaces a file unasked, even through the suffix that is added to a typed name."""

import pytest
from PySide6.QtWidgets import QFileDialog

from gui.plots.export import FigureDialog
from tests.gui.user import answer, answer_file_dialog, click, settle, shown_dialog

pytestmark = pytest.mark.usefixtures("wine")


def test_a_table_replaces_a_file_only_when_told_to(window, tmp_path):
    (path := tmp_path / "mine.csv").write_text("precious")
    window.menus.named["Scores…"].trigger()
    assert not shown_dialog(window, QFileDialog).testOption(QFileDialog.DontConfirmOverwrite)
    answer_file_dialog(window, tmp_path / "mine")
    assert "mine.csv already exists" in answer(window, "Choose Another Name")
    settle(window)
    assert path.read_text() == "precious"
    answer_file_dialog(window, tmp_path / "mine")
    answer(window, "Replace")
    settle(window)
    assert path.read_text().startswith('"row"')


def test_a_figure_asks_too(window, explore, tmp_path):
    (path := tmp_path / "mine.png").write_text("precious")
    explore.projection.export.menu().actions()[0].trigger()
    click(shown_dialog(window, FigureDialog).save_button, wait=False)
    answer_file_dialog(window, tmp_path / "mine")
    assert path.read_text() == "precious"
    answer(window, "Replace")
    settle(window)
    assert path.read_bytes().startswith(b"\x89PNG")
