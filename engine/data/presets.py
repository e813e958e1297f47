"""Chains of steps for kinds of data, and which kind a table is."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from engine.core.options import Option, Options
from engine.data.checks import Check
from engine.data.dataset import Dataset
from engine.data.mapped import is_lost, take
from engine.data.orientation import are_gene_ids
from engine.data.recipe import Recipe

PRESETS: Mapping[str, Options] = {
    "none": {},
    # As DESeq2's vst and plotPCA do.
    "counts": {"normalise": "median-ratio", "transform": "vst", "top": 500, "scale": "none"},
}
PRESET = Option(
    "preset",
    "Preset",
    "the steps to start with, which the flags below then change; auto gives raw gene counts "
    "theirs, and other data none.",
    "auto",
    {"auto": "Automatic", "none": "None", "counts": "Counts"},
)
RAW_COUNTS = Check(
    "raw-counts",
    "Whole numbers under gene ids are raw counts, so they are normalised for depth and "
    "transformed before the fit.",
    True,
    "Use the data as they are",
    {PRESET.name: "none"},
)

UNPREPARED = Check(
    RAW_COUNTS.kind,
    "These raw counts are not normalised and transformed, so PC1 may follow sequencing depth.",
    False,
    "Prepare as counts",
    {PRESET.name: "counts"},
)

MIN_GENES = 50
MIN_LARGEST = 30  # genotypes, copy numbers and ratings stay below
MAX_QUIET = 1000  # some genes are hardly read at all, unlike the peaks of a spectrometer
MIN_SPAN = 4  # from the quiet genes to the busy ones
SAMPLED_ROWS, SAMPLED_COLUMNS = 50, 1000
_GENE = re.compile(
    r"\b(?:ens|entrez)?(?:g[eè]ne?|transcript|ensembl|entrez|mi ?rna|ген|基因|遺伝子|유전자)"
    r"s?(?:[_ .]?(?:id|name|symbol))?(?![^\W\d_])",
    re.IGNORECASE,
)


def holds_gene_counts(dataset: Dataset, heading: str = "") -> bool:
    """Judged from a sample. `heading` stood above the names before the table was turned."""
    slots = dataset.starting_slots
    if dataset.signal or dataset.trials or dataset.image_shape or is_lost(dataset.values):
        return False
    if len(slots) < MIN_GENES or not dataset.n_rows or dataset.pairwise:
        return False
    names = [each.name for each in dataset.columns[:: -(-len(slots) // SAMPLED_COLUMNS)]]
    n_called_genes = sum(bool(_GENE.match(name)) for name in names)
    if not (_GENE.search(heading) or 2 * n_called_genes > len(names) or are_gene_ids(names)):
        return False
    rows = np.arange(0, dataset.n_rows, -(-dataset.n_rows // SAMPLED_ROWS))
    cells = np.nan_to_num(take(dataset.values, rows, slots[:: -(-len(slots) // SAMPLED_COLUMNS)]))
    if cells.min() < 0 or cells.max() < MIN_LARGEST or (cells % 1).any():
        return False
    means = cells.mean(axis=0, dtype=np.float64)
    quiet, busy = np.percentile(means[means > 0], [2, 98])
    return bool(quiet < MAX_QUIET and busy >= MIN_SPAN * quiet)


def is_normalised(recipe: Recipe) -> bool:
    return all(recipe.steps.get(name, "none") != "none" for name in ("normalise", "transform"))


def with_preset(recipe: Recipe, name: str) -> Recipe:
    """With the steps of this preset in place of any other's."""
    steps = {key: each for key, each in recipe.steps.items() if key not in PRESETS["counts"]}
    return replace(recipe, steps=steps).preprocessing_with(PRESETS[name])
