from dataclasses import dataclass, fields, replace

import numpy as np
import pytest

from engine.analysis.stability import Perturbation
from engine.data.dataset import Column, Dataset
from engine.data.recipe import Recipe
from engine.project.setup import Setup
from engine.tasks.reduce import Reduce
from engine.tasks.separate import Separate
from engine.tasks.stability import Probe
from engine.tasks.trajectories import CrossValidate, Trajectories


@pytest.fixture
def setup():
    values = np.random.default_rng(0).normal(size=(30, 4))
    table = Dataset("Table", values, tuple(Column(str(at), slot=at) for at in range(4)))
    return Setup(table, Recipe(table.roles, excluded=np.array([1, 2])))


def revised(setup, **changes):
    return replace(setup, recipe=replace(setup.recipe, **changes))


@pytest.mark.parametrize("kind", [Reduce, Separate, Trajectories, CrossValidate])
def test_equal_settings_have_equal_keys_and_other_data_do_not(kind, setup):
    key = kind.of(setup).key
    assert kind.of(revised(setup, excluded=np.array([1, 2]))).key == key
    assert kind.of(replace(setup, dataset=replace(setup.dataset))).key != key


@pytest.mark.parametrize("name", [each.name for each in fields(Recipe)])
def test_every_field_of_a_recipe_is_in_the_key(name, setup):
    others = {"excluded": np.array([3]), "steps": {"gaps": "drop"}, "options": {"perplexity": 5}}
    setup, other = revised(setup, method="tsne"), others.get(name, "other")
    assert Reduce.of(revised(setup, **{name: other})).key != Reduce.of(setup).key


@pytest.mark.parametrize("kind", [Reduce, Trajectories, CrossValidate])
def test_a_new_field_counts_without_being_listed(kind, setup):
    @dataclass(frozen=True, eq=False)
    class Longer(Recipe):
        novel: bool = False

    plain = replace(setup, recipe=Longer(setup.recipe.roles))
    assert kind.of(revised(plain, novel=True)).key != kind.of(plain).key


def test_latents_do_not_depend_on_the_components(setup):
    other = revised(setup, method="ica", k=2, flipped=frozenset({0}))
    assert Trajectories.of(other).key == Trajectories.of(setup).key
    more = replace(setup, latent_options={"k": 5})
    assert Trajectories.of(more).key != Trajectories.of(setup).key
    assert CrossValidate.of(more).key == CrossValidate.of(setup).key


def test_one_prober_serves_every_perturbation_of_a_fit(setup):
    result = Reduce.of(setup).run()
    again = Reduce.of(revised(setup, k=2)).run(earlier=result)
    small, large = (Probe.of(result, 2, Perturbation("noise", size), None) for size in (0.01, 0.1))
    assert small.key != large.key and small.prober_key == large.prober_key
    assert replace(small, result=again).key == small.key
    flipped = Reduce.of(revised(setup, flipped=frozenset({0}))).run(earlier=result)
    assert replace(small, result=flipped).prober_key != small.prober_key
