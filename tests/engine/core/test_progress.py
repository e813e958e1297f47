import pytest

from engine.core.errors import Cancelled
from engine.core.progress import Progress


def test_each_reports_before_every_item():
    seen = []
    progress = Progress(lambda fraction, *_: seen.append(fraction)).part(0.5, 1)
    for item in progress.each("ab"):
        seen.append(item)
    assert seen == [0.5, "a", 0.75, "b"]


def test_each_is_cancelled_before_the_item_is_worked_on():
    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        next(Progress(cancel).each("a"))


def test_parts_divide_a_step_equally():
    parts = Progress().part(0, 0.5).parts("ab")
    assert [(item, step.start, step.stop) for item, step in parts] == [
        ("a", 0, 0.25),
        ("b", 0.25, 0.5),
    ]


def test_no_items_give_no_steps():
    assert [*Progress().each([]), *Progress().parts([])] == []
