"""The projects here were saved by released versions, and are never saved again.

Beside each is an NPZ file with the numbers that its window showed then. All are of simulated data
or of the bundled samples. Only 1-linked needs another file: the sources of the rest are gone.
"""

from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from engine.analysis.new_rows import project
from engine.trials.conversion import as_trials

FOLDER = Path(__file__).parent
RELEASED = sorted(FOLDER.glob("*.eigenlens"))

STORED = {
    "values": lambda work: work.dataset.values,
    "rows": lambda work: work.result.rows,
    "scores": lambda work: work.result.scores,
    "variances": lambda work: work.result.variances,
    "axes": lambda work: work.result.axes,
    "fitted": lambda work: work.result.measurements(np.arange(len(work.result.rows))),
    "sources": lambda work: work.separation.sources,
    "source_shares": lambda work: work.separation.model.explained_variance_ratio,
    "latents": lambda work: work.latents.values,
    "latent_shares": lambda work: work.latents.explained_variance_ratio,
    "dimension_scores": lambda work: work.dimension.scores,
}
WORKED_OUT = {
    "shares": lambda work: work.result.explained_variance_ratio,
    "projected": lambda work: project(work.result, work.new_rows, work.k).scores,
    "cleaned": lambda work: work.separation.without(work.muted),
    "binned_at_100_ms": lambda work: (
        as_trials(work.dataset, options={**work.dataset.trials.options, "bin_ms": 100}).values
    ),
}


def placed(result):
    return result.transform(result.measurements(np.arange(3)) + 0.1, 2)


for pane in range(4):
    STORED[f"pane_{pane}"] = lambda work, at=pane: work.judged[at].result.scores
    STORED[f"pane_{pane}_trust"] = lambda work, at=pane: work.judged[at].trust.value
    WORKED_OUT[f"pane_{pane}_placed"] = lambda work, at=pane: placed(work.judged[at].result)


def assert_shows_its_numbers(work, path):
    """What was stored is the same to the bit, and what follows from it to rounding."""
    with np.load(path.with_suffix(".npz")) as shown:
        for name, wanted in shown.items():
            if name in STORED:
                assert_array_equal(STORED[name](work), wanted, err_msg=name)
            else:
                size = np.abs(wanted).max(initial=0)
                tolerance = size * (1e-5 if wanted.dtype == np.float32 else 1e-7)
                assert_allclose(WORKED_OUT[name](work), wanted, 0, tolerance, err_msg=name)
