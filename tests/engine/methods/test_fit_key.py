"""The key that says whether two recipes are the same fit."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from engine.data.dataset import Role
from engine.data.recipe import Recipe
from engine.methods.result import fit_key

PLAIN = Recipe((Role.MEASUREMENT, Role.MEASUREMENT, Role.LABEL))
IGNORING = (Role.MEASUREMENT, Role.MEASUREMENT, Role.IGNORED)


@pytest.mark.parametrize(
    "change",
    [
        {"k": 2, "variance_target": 0.5, "at_least": 9, "flipped": frozenset({1})},
        {"excluded": np.empty(0, np.int32)},
        {"roles": IGNORING},
        {"options": {"perplexity": 5}},
    ],
)
def test_what_leaves_the_fit_alone_leaves_its_key(change):
    assert len({fit_key(PLAIN), fit_key(replace(PLAIN, **change))}) == 1


def test_every_other_change_is_another_key():
    changes = [
        {},
        {"seed": 1},
        {"excluded": np.array([1])},
        {"excluded": np.array([2])},
        {"roles": PLAIN.roles[::-1]},
        {"method": "tsne"},
        {"method": "tsne", "options": {"perplexity": 5}},
        {"method": "lda"},
        {"method": "lda", "roles": IGNORING},
    ]
    assert len({fit_key(replace(PLAIN, **change)) for change in changes}) == len(changes)


def test_a_new_field_counts_without_being_listed():
    @dataclass(frozen=True, eq=False)
    class Later(Recipe):
        weighted: bool = False

    assert fit_key(Later(PLAIN.roles)) != fit_key(Later(PLAIN.roles, weighted=True))
