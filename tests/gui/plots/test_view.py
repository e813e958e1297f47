import pytest


@pytest.mark.usefixtures("wine")
def test_a_fault_in_drawing_is_reported_and_does_not_crash(qtbot, view, monkeypatch):
    monkeypatch.setattr(view, "draw", lambda *_: 1 / 0)
    with qtbot.captureExceptions() as raised:
        view.grab()
    assert raised[0][0] is ZeroDivisionError
