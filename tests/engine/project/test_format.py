import json
from dataclasses import dataclass, fields
from zipfile import ZipFile

import numpy as np
import pytest

from engine.analysis.trustworthiness import Trust
from engine.project import codec
from engine.project.archive import read_project, write_project
from engine.project.codec import SCHEMA, class_of
from tests.projects.shown import FOLDER, RELEASED, assert_shows_its_numbers
from tests.same import assert_same

NOT_KEPT = {
    "project": {"k_rule", "suggestions", "outliers", "projected", "stability"},
    "limits": {"zeros"},
    "centred": {"groups", "names"},
}


def attributes(layout):
    for key, held in layout.items():
        yield from attributes(held) if isinstance(held, dict) else [held] * (key != "class")


@pytest.mark.parametrize("kind", SCHEMA)
def test_the_schema_follows_the_code(kind):
    """After renaming or adding a field, mend the right side of its line in schema.toml."""
    own = {each.name for each in fields(class_of(kind)) if not each.name.startswith("_")}
    assert sorted(attributes(SCHEMA[kind])) == sorted(own - NOT_KEPT.get(kind, set()))


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_released_project_opens_whole_and_survives_a_new_save(path, tmp_path):
    work = read_project(path)
    assert_shows_its_numbers(work, path)
    write_project(tmp_path / "again.eigenlens", work)
    assert_same(read_project(tmp_path / "again.eigenlens"), work)


def test_the_projects_of_format_1_hold_all_of_its_60_classes():
    found = set()

    def note(node):
        found.update([node["type"]] if "fields" in node else node.get("enum", [])[:1])
        return node

    for path in FOLDER.glob("1-*.eigenlens"):
        with ZipFile(path) as archive:
            for line in archive.read("records.jsonl").splitlines():
                json.loads(line, object_hook=note)
    assert len(found) == 60


def test_format_1_keeps_its_decisions_and_views():
    work = read_project(FOLDER / "1-gaps.eigenlens")
    recipe = work.recipe
    assert (recipe.excluded.tolist(), recipe.flipped, recipe.k) == ([4], {0}, 2)
    assert recipe.steps["max_gaps"] == 100 and work.result.columns == tuple("abcdef")
    assert (work.perturbation.kind, work.perturbation.size, work.probed) == ("noise", 0.1, True)
    wanted = {
        "tab": "stability",
        "explore.page": "rows",
        "explore.loadings-form": "curves",
        "explore.selected-rows-only": True,
        "explore.colour-by": 2,
        "explore.names": True,
        "reconstruct.row": 6,
        "reconstruct.details": "nearest",
    }
    assert {key: work.views[key] for key in wanted} == wanted


def test_a_renamed_class_and_field_change_nothing_in_the_file(monkeypatch):
    @dataclass
    class Renamed:
        score: float
        n_nearest: int
        n_judged: int
        n_rows: int

    before = read_project(FOLDER / "1-maps.eigenlens").judged[0].trust
    renamed = dict(zip(SCHEMA["trust"], ["", *Renamed.__annotations__], strict=True))
    monkeypatch.setitem(SCHEMA, "trust", renamed)
    monkeypatch.setattr(
        codec, "class_of", lambda kind: {"trust": Renamed}.get(kind) or class_of(kind)
    )
    monkeypatch.setattr(codec, "_field_types", codec._field_types.__wrapped__)
    after = read_project(FOLDER / "1-maps.eigenlens").judged[0].trust
    assert isinstance(before, Trust) and isinstance(after, Renamed)
    assert list(vars(after).values()) == list(vars(before).values())


def test_numpy_alone_reads_the_results_by_name(tmp_path):
    work, path = read_project(FOLDER / "1-spikes.eigenlens"), tmp_path / "work.eigenlens"
    write_project(path, work)
    with np.load(path) as members:
        assert np.array_equal(members["results/trajectories/values"], work.latents.values)
        assert np.array_equal(members["data/dataset/values"], work.dataset.values)
        document = json.loads(members["project.json"])
    assert list(document) == ["@kind", "data", "decisions", "results", "views"]
    assert document["decisions"]["trajectories"]["options"] == {"method": "gpfa", "k": 2}
