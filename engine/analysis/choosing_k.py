"""Rules of thumb and tests for the number of components to keep.

The elbow: Cattell (1966), "The scree test for the number of factors".
Kaiser's rule: Kaiser (1960), "The application of electronic computers to factor analysis".
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.analysis.cross_validation import FOLDS, held_out_errors
from engine.analysis.parallel_analysis import (
    LEVEL,
    null_spectrum,
    raised_for_gaps,
    serial_null_spectrum,
    within_chance,
)
from engine.analysis.serial import serial_dependence
from engine.core.arrays import Bools
from engine.core.notes import About, Note, is_about
from engine.core.progress import SILENT, Progress
from engine.core.threads import single_threaded_blas
from engine.core.wording import count
from engine.data.dataset import Pairwise
from engine.data.recipe import Scale
from engine.methods.result import Result

Answer = tuple[int | None, str] | tuple[int | None, str, str]

CLEAR_BEND = 0.2  # of the first eigenvalue
ROUNDING = 1e-9
NEAR_ROWS = 2 / 3
LONE_COLUMN = 0.9  # of an axis's squared length
EXACT = 1e-9  # a held-out error this small is a perfect prediction
TOO_FEW = Note(
    "The answer lies beyond the components computed so far. A larger K computes more.",
    About.TOO_FEW,
)


@dataclass(frozen=True)
class Suggestion:
    """`k` is None where the rule does not apply or cannot tell, and `meaning` then says why.

    `in_time` says, for the methods paragraph, how the rule allowed for rows that run in time.
    """

    rule: str
    title: str
    k: int | None
    meaning: str
    in_time: str = ""

    @property
    def needs_more(self) -> bool:
        """Whether computing more components could give an answer."""
        return is_about(self.meaning, About.TOO_FEW)


def suggest_k(result: Result, progress: Progress = SILENT) -> tuple[Suggestion, ...]:
    """One suggestion for each of `RULES`. Those found so far are sent as previews."""
    found: tuple[Suggestion, ...] = ()
    for rule, step in progress.parts(RULES):
        found += (suggest_by(rule, result, step),)
        step(1, found)
    return found


def suggest_by(rule: str, result: Result, progress: Progress = SILENT) -> Suggestion:
    title, answer = RULES[rule]
    with single_threaded_blas():
        return Suggestion(rule, title, *answer(result, progress))


def k_note(result: Result, k: int) -> str | None:
    """A warning when K is so near the number of rows that the share it keeps says little."""
    n_rows = len(result.rows)
    if result.dataset.pairwise or k < NEAR_ROWS * (n_rows - 1):
        return None
    return (
        f"K = {k:,} is close to the number of rows ({n_rows:,}). Any {n_rows:,} rows are rebuilt "
        f"exactly by {count(n_rows - 1, 'component')}, so new rows will fit less well than these."
    )


def _elbow(result: Result, progress: Progress) -> Answer:
    """The point of the scree curve that lies furthest below the line between its ends."""
    possible = min(len(result.rows) - result.dataset.has_points, len(result.columns))
    if possible < 3:
        return None, "An elbow needs at least three components."
    shares = result.spectrum
    unknown = possible - len(shares)
    last = max(1 - shares.sum(), 0) / unknown if unknown else shares[-1]
    if unknown and result.complete:
        shares = np.append(shares, 0)
    depth = np.linspace(shares[0], last, possible)[: len(shares)] - shares
    elbow = int(depth.argmax())
    if depth[elbow] < CLEAR_BEND * shares[0]:
        return None, "The scree curve has no clear bend."
    if not result.complete and elbow == len(shares) - 1:
        return None, TOO_FEW
    return elbow, "The components before the scree curve bends and levels off."


def _kaiser(result: Result, progress: Progress) -> Answer:
    kind = result.dataset.pairwise
    standardised = result.recipe.scale == Scale.STANDARD or kind is Pairwise.CORRELATION
    if kind is Pairwise.DISTANCE or not standardised:
        return None, "Kaiser's rule applies only to standardised data."
    meaning = "The components that hold more variance than one column: eigenvalues above 1."
    if not kind and len(result.columns) >= len(result.rows):
        meaning += " With so few rows for the columns, noise passes too."
    return _leading(result, result.principal.variances > 1 + ROUNDING, meaning)


def _parallel(result: Result, progress: Progress) -> Answer:
    if lack := result.lacks_samples("Parallel analysis"):
        return None, lack
    data = result.preprocessed.data
    if data.shape[0] < 3 or data.shape[1] < 2:
        return None, "Parallel analysis needs at least three rows and two columns."
    random = np.random.default_rng(result.recipe.seed)
    serial, progress = serial_dependence(result, progress.part(0, 0.1)), progress.part(0.1, 1)
    if serial is None:
        null = null_spectrum(data.shape[0], data.spread**2 / data.total_variance, random, progress)
    elif serial.too_short:
        return None, serial.too_short
    else:
        null = serial_null_spectrum(data, serial, random, progress)
    meaning = (
        f"The components that hold more variance than in {100 * LEVEL:.0f} % of {null.n_tables} "
        "simulated tables of unrelated columns with the same variances."
    )
    in_time = ""
    if serial:
        kept = "autocorrelation" if serial.trials is None else "course within each trial"
        in_time = f"the simulated tables of parallel analysis kept each column's {kept}"
        meaning += f" The rows run in time, so each column kept its {kept}."
    if null.shrunk:
        how = "which may miss weak components" if serial else "in the same proportions"
        meaning += f" Those tables were smaller than this one, {how}."
    limits = raised_for_gaps(null.limits[: len(result.spectrum)], data)
    if data.unseen is not None:
        meaning += " The limits were raised to allow for the gaps."
    return *_leading(result, result.spectrum > (1 + ROUNDING) * limits, meaning), in_time


def _cross_validation(result: Result, progress: Progress) -> Answer:
    if lack := result.lacks_samples("Cross-validation"):
        return None, lack
    data = result.preprocessed.data
    if data.shape[0] < FOLDS or data.shape[1] < 3:
        return None, f"Cross-validation needs at least {FOLDS} rows and three columns."
    serial, progress = serial_dependence(result, progress.part(0, 0.1)), progress.part(0.1, 1)
    if serial and serial.too_short:
        return None, serial.too_short
    held = held_out_errors(data, np.random.default_rng(result.recipe.seed), progress, serial)
    whole = "trials" if serial and serial.by_trial else "stretches"
    in_time = f"cross-validation held out whole {whole}" if serial else ""
    best, first_axis = held.best, result.principal.axes[:, 0] ** 2
    if best == 0 and first_axis.max() > LONE_COLUMN:
        return None, (
            f"The first component is almost only {result.columns[first_axis.argmax()]}, so it "
            "cannot be predicted when that column is hidden. Standardise the columns."
        )
    if best and serial and within_chance(result, serial, progress.part(1, 1)):
        return 0, "Unrelated series as slow as these predict each other as well.", in_time
    at_end = best == len(held.errors) - 1 < held.shape[1] - 1
    if at_end and held.errors[best] > EXACT:
        return None, f"The error on hidden cells was still falling at K = {best}, the most tried."
    meaning = "The K that best predicts hidden cells from the rest of their row."
    if serial:
        meaning += f" The rows run in time, so whole {whole} were held out."
    if held.shape != data.shape:
        meaning += (
            f" Found on a sample of {count(held.shape[0], 'row')} and "
            f"{count(held.shape[1], 'column')}, which may miss weak components."
        )
    return min(best, len(result.spectrum)) if result.complete else best, meaning, in_time


def _leading(result: Result, passed: Bools, meaning: str) -> tuple[int | None, str]:
    """The number that passed before the first that failed."""
    if not passed.all():
        return int(passed.argmin()), meaning
    return (len(passed), meaning) if result.complete else (None, TOO_FEW)


RULES: dict[str, tuple[str, Callable[[Result, Progress], Answer]]] = {
    "elbow": ("Elbow", _elbow),
    "kaiser": ("Kaiser", _kaiser),
    "parallel": ("Parallel", _parallel),
    "cross_validation": ("Cross-validated", _cross_validation),
}
