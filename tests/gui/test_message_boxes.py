from PySide6.QtWidgets import QLabel, QMessageBox


def test_a_long_question_wraps_and_is_not_cut_off(qtbot, window):
    question = "Save 2026 field season, all sites merged and cleaned, final.csv before closing?"
    box = QMessageBox(window, text=question)
    with qtbot.waitExposed(box):
        box.open()
    words = box.findChild(QLabel, "qt_msgbox_label")
    assert words.wordWrap() or words.width() >= words.fontMetrics().horizontalAdvance(question)
    assert words.height() >= words.heightForWidth(words.width())
    box.done(0)
