from dataclasses import fields

from gui.model.looks import Display, Looks, Until
from gui.shell.projects.contents import LOOKS
from gui.tabs.separate.state import SeparateLook


def test_every_choice_has_an_id_of_its_own_but_the_two_decisions():
    assert len(Looks().by_id(LOOKS)) == sum(len(fields(each)) for each in LOOKS) - 2


def test_looks_come_back_by_their_ids():
    looks = Looks().changing(Display, hidden=frozenset({2})).changing(SeparateLook, pair=(1, 0))
    views = {**looks.by_id(LOOKS), "explore.hidden": (2,), "tab": "data"}
    assert Looks.take_from(views, LOOKS) == looks
    assert views == {"tab": "data"}


def test_a_choice_taken_back_leaves_nothing_to_save():
    assert Looks().changing(Display, arrows=True).changing(Display, arrows=False) == Looks()


def test_a_choice_ends_with_what_it_points_at():
    looks = Looks().changing(SeparateLook, span_s=(1, 2), pair=(1, 0), lane_form="both")
    assert looks.after(Until.REMADE)[SeparateLook] == SeparateLook(pair=(1, 0), lane_form="both")
    assert looks.after(Until.FILE_CHANGED)[SeparateLook] == SeparateLook(lane_form="both")
