"""The methods paragraph: what was done, and by which conventions."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version

import numpy as np

from engine.analysis.choosing_k import RULES
from engine.analysis.stability import Stability
from engine.core.notes import About, Note, for_methods, is_about
from engine.core.options import Option, Options, Value
from engine.core.wording import count, listing, percent
from engine.data.dataset import Dataset, Role
from engine.data.preprocessing import describe_scaling
from engine.data.recipe import DEFAULT_VARIANCE_TARGET
from engine.methods.registry import METHODS
from engine.methods.result import Result
from engine.project.work import Work
from engine.signals.cleaning import removed_text
from engine.signals.rooms import RoomUnmixing
from engine.signals.separation import HIGH_PASS_HZ, TITLES, Separation
from engine.trials import settings
from engine.trials.conversion import trial_options
from engine.trials.latents import Latents
from engine.trials.latents.dimension import N_FOLDS

_PYTHON_TYPES = ("DataFrame", "Series", "ndarray")  # data from a script are named by their type
# As a paper names them. The scree plot has room only for the rules' short titles.
_NAMES = {
    "elbow": "the elbow of the scree plot",
    "kaiser": "the Kaiser rule",
    "parallel": "parallel analysis",
    "cross_validation": "cross-validation",
}
NAMES_LISTED = 15


def choice_of_k(work: Work, result: Result) -> str:
    """The sentences that defend K: how it was chosen, and what every rule would have kept."""
    recipe, k = work.recipe, work.k
    if not result.on_principal:
        return f"The number of components was K = {k}."
    target = recipe.variance_target or DEFAULT_VARIANCE_TARGET
    rules_by_k: dict[int, list[str]] = {}
    for each in work.suggestions:
        if each.k is not None:
            rules_by_k.setdefault(each.k, []).append(each.rule)
    agreeing = [_name(rule) for rule in rules_by_k.pop(k, []) if rule != work.k_rule]
    if work.k_rule:
        how = f"chosen by {_name(work.k_rule)}"
    elif recipe.k is not None:
        how = "set by hand"
    elif result.k_for_variance(target) == k:
        how = f"chosen as the fewest that hold {100 * target:g} % of the variance"
    else:
        how = "the most on offer"
    if agreeing:
        how += f", in agreement with {listing(agreeing)}"
    held = (
        f"; these components hold {percent(result.spectrum[:k].sum())}"
        if len(result.spectrum)
        else ""
    )
    of_what = " of the variance" * (bool(held) and "variance" not in how)
    others = "; ".join(
        f"{n} by {listing([*map(_name, rules)])}" for n, rules in sorted(rules_by_k.items())
    )
    dissent = f" K would be {others}." * bool(others)
    in_time = [each.in_time for each in work.suggestions if each.in_time]
    care = f" As the rows run in time, {', and '.join(in_time)}." * bool(in_time)
    return f"The number of components kept, K = {k}, was {how}{held}{of_what}.{dissent}{care}"


def _name(rule: str) -> str:
    return _NAMES.get(rule) or f"the {RULES[rule][0]} rule"


def methods_paragraph(work: Work) -> str:
    sentences = [*_source(work)]
    if cleaning := work.cleaning:
        sentences += _separation(cleaning.separation, cleaning.options)
        sentences.append(
            f"{removed_text(cleaning)} {'were' if len(cleaning.removed) > 1 else 'was'} removed "
            "from those channels, and any further analysis is of the cleaned recording."
        )
    sentences += _binning(work.dataset)
    if work.result:
        sentences += _reduction(work, work.result)
    if work.result and work.stability:
        sentences += _stability(work, work.stability)
    if work.separation and not cleaning:
        sentences += _separation(work.separation, work.separation_options)
        if muted := [work.separation.names[at] for at in sorted(work.muted)]:
            sentences.append(
                f"The cleaned recording is without {listing(muted, len(muted))}; any other "
                "analysis is of the raw recording."
            )
    if work.latents:
        sentences += _latents(work, work.latents)
    sentences.append(
        f"The analysis used Eigenlens {version('eigenlens')}, with seed {work.recipe.seed} for "
        "every random step."
    )
    return " ".join(filter(None, sentences))


def _source(work: Work) -> Iterator[str]:
    source, dataset = work.provenance, work.dataset
    if (source is None or source.table) and dataset.name in _PYTHON_TYPES:
        yield "The data were passed to Eigenlens from Python."
    elif source is None:
        yield f"The data set ({dataset.name}) was made in Eigenlens."
        yield from for_methods(dataset.notes, About.SIMULATION)
    else:
        names = listing([path.name for path in source.paths], NAMES_LISTED)
        chosen = [each for each in source.offered if source.given.get(each.name) is not None]
        yield f"The data were read from {names or 'a pasted table'}{_with(chosen, source.given)}."
        yield from for_methods(dataset.notes, About.READING)
    applied = (each.text for each in dataset.checks if each.applied)
    yield from (text.methods if isinstance(text, Note) else text for text in applied)
    if work.upright:
        yield "The table was transposed, so that its columns became the rows."
    yield from for_methods(dataset.notes)


def _binning(dataset: Dataset) -> Iterator[str]:
    if not (trials := dataset.trials):
        return
    used = {each.name: settings.chosen(each, trials.options) for each in trial_options(dataset)}
    event = used.get("align") or settings.TRIAL_START
    edges_s = trials.times_s.min() - trials.bin_s / 2, trials.times_s.max() + trials.bin_s / 2
    first_ms, last_ms = (f"{round(1000 * each, 3):z,.10g}".replace("-", "−") for each in edges_s)
    yield (
        f"{count(len(trials), 'trial')} in {count(len(trials.conditions.names), 'condition')} "
        f"{'was' if len(trials) == 1 else 'were'} aligned to "
        f"{'the start of the trial' if event == settings.TRIAL_START else event} and cut into bins "
        f"of {1000 * trials.bin_s:,g} ms, which span {first_ms} to {last_ms} ms."
    )
    steps = ["square-rooted"] * (used.get("square_root") == "yes")
    if smooth_ms := used.get("smooth_ms"):
        steps.append(
            f"smoothed within each trial by a Gaussian with a standard deviation of {smooth_ms} ms"
        )
    values = "Spike counts" if "square_root" in used else "The binned values"
    yield f"{values} were {listing(steps) or 'not smoothed'}."


def _reduction(work: Work, result: Result) -> Iterator[str]:
    recipe = work.recipe
    yield from _of_pairs(result) if work.dataset.pairwise else _of_samples(work, result)
    if not result.on_principal or result.components.clusters is not None:
        yield from result.components.notes
    yield result.metrics_text
    if flipped := [at for at in sorted(recipe.flipped) if at < result.n_components]:
        names = [result.component_name(at) for at in flipped]
        yield f"The sign was then reversed by hand for {listing(names, len(names))}."
    yield choice_of_k(work, result)
    if not result.converged:
        yield "The fit did not converge."
    if found := work.outliers:
        yield (
            "Outliers were judged by Hotelling's T², about a robust mean and covariance, and by "
            f"the residual Q, on {count(found.k, 'principal component')} (those above the noise, "
            "and at least one), with each row corrected for its own leverage. Joint "
            f"{100 * found.confidence:g} % limits were calibrated on the fitted rows, without "
            "those that stood apart; "
            f"{_share_of(int(found.beyond.sum()), len(found.beyond), 'row')} lay beyond them."
        )
        yield from found.notes
    if projected := work.projected:
        yield (
            f"{count(len(projected.rows), 'row')} of {projected.dataset.name}, which took no part "
            f"in the fit, were {'transformed, ' * bool(projected.matrix.chain)}centred and scaled "
            "as the fitted data and placed on their axes."
        )
        if projected.k:
            yield (
                f"{count(int(projected.beyond.sum()), 'row')} of them lay beyond the fitted rows' "
                f"limits for T² and Q (K = {projected.k})."
            )
        yield "No source was removed from those rows." * bool(work.cleaning)


def _of_pairs(result: Result) -> Iterator[str]:
    matrix = f"the {result.dataset.pairwise} matrix of {count(len(result.rows), 'item')}"
    if not result.dataset.has_points:
        yield f"The principal components are the eigenvectors of {matrix}."
    else:
        yield (
            f"Principal coordinates were found by classical scaling of {matrix}; their variances "
            "are its eigenvalues over n − 1."
        )
    yield from for_methods((*result.preprocessed.notes, *result.principal.notes))
    if result.recipe.method != "pca":
        method = result.method
        yield f"{method.title}{_with(method.options, result.recipe.options)} was applied to them."
        yield method.described


def _of_samples(work: Work, result: Result) -> Iterator[str]:
    recipe, method, dataset = work.recipe, METHODS[work.recipe.method], work.dataset
    yield (
        f"{method.title}{_with(method.options, recipe.options)} was fitted to "
        f"{_share_of(len(result.rows), dataset.n_rows, 'row')} and "
        f"{count(len(result.columns), 'column')} ({listing(result.columns, NAMES_LISTED)})."
    )
    for role, fate in ((Role.LABEL, "used only to label rows"), (Role.IGNORED, "ignored")):
        if names := _columns_in(work, role):
            noun, verb = ("column", "was") if len(names) == 1 else ("columns", "were")
            yield f"The {noun} {listing(names, NAMES_LISTED)} {verb} {fate}."
    yield from for_methods(result.preprocessed.notes)
    if result.preprocessed.data.unseen is not None and method.on_principal:
        yield "The variances include the conditional variance of the filled cells."
    scaling = describe_scaling(recipe.scale, centres=method.centres)
    yield f"{scaling}; variances and deviations divide by n − 1."
    yield _solver(result)
    yield method.described


def _solver(result: Result) -> str:
    found, (n_rows, n_columns) = len(result.spectrum), result.preprocessed.data.shape
    if not found:
        return ""
    if not result.principal.complete:
        return (
            f"The first {count(found, 'principal component')} were computed iteratively, by block "
            "Krylov, to a residual under 1e-8 of each eigenvalue; the total variance is exact."
        )
    if found < min(n_rows - 1, n_columns):
        return f"Every principal component above rounding error ({found:,}) was computed."
    matrix = "covariance" if result.preprocessed.data.matrix.tall else "Gram"
    return (
        "The principal components were computed exactly, by eigendecomposition of the "
        f"{matrix} matrix of those data."
    )


def _stability(work: Work, found: Stability) -> Iterator[str]:
    replicates = count(found.n_replicates, "replicate")
    how = f"each refitted after {found.perturbation.description}"
    if found.perturbation.kind == "resampling":
        drawn = "rows"
        if found.drawing and found.drawing.unit == "block":
            drawn = "blocks of successive rows"
        elif work.trial_column is not None:
            drawn = f"whole groups of rows, by {work.dataset.columns[work.trial_column].name},"
        how = f"each a bootstrap that drew {drawn} with replacement"
    yield f"The stability of the axes was judged from {replicates}, {how}."
    yield from found.notes
    k = min(work.k, found.n_axes)
    angle = np.median(found.subspace_angles_deg(k))
    yield f"The span of the first {count(k, 'axis', 'axes')} turned by a median of {angle:.3g}°."
    yield found.verdict(work.k)


def _separation(separation: Separation, options: Options) -> Iterator[str]:
    channels, model = separation.channels, separation.model
    rate_hz = channels.signal.rate_hz
    automatic = options.get("method", "auto") == "auto"
    yield (
        f"{count(len(channels.names), 'channel')} ({listing(channels.names, NAMES_LISTED)}; "
        f"{len(channels.samples) / rate_hz:,.1f} s at {rate_hz:,g} Hz) were separated into "
        f"{count(len(separation.sources), 'source')} by {TITLES[separation.method]}"
        f"{', which Eigenlens chose for the recording' * automatic}."
    )
    if isinstance(model, RoomUnmixing):
        yield f"It worked on short-time spectra of {model.frame:,} samples."
    elif not channels.signal.audible:
        yield (
            f"The unmixing was fitted on a copy high-passed at {HIGH_PASS_HZ:g} Hz, and applied to "
            "the unfiltered channels."
        )
    ending = "converged" if model.converged else "did not converge"
    yield f"The search {ending} in {count(model.iterations, 'iteration')}."
    yield "Sources are ordered by their power; their signs and scales are arbitrary."


def _latents(work: Work, latents: Latents) -> Iterator[str]:
    trials, k = work.dataset.trials, len(latents.explained_variance_ratio)
    assert trials
    yield (
        f"Trajectories were found by {latents.title}, from "
        f"{_share_of(len(latents.kept), len(trials), 'trial')} and "
        f"{count(len(latents.unit_names), 'unit')}."
    )
    if unused := _columns_in(work, Role.IGNORED):
        yield f"They leave out {listing(unused, NAMES_LISTED)}."
    own_notes = [note for note in latents.notes if note not in work.dataset.notes]
    yield from for_methods(own_notes)
    yield f"{describe_scaling(work.recipe.scale, 'unit')}."
    if work.latent_options.get("k") is None:
        how = "the number of correlation eigenvalues above independent noise, from 3 to 8"
    elif work.dimension and work.dimension.best == k:
        how = f"as {N_FOLDS}-fold cross-validation over whole trials suggests"
    else:
        how = "set by hand"
    yield (
        f"The number of latents was {k} ({how}); they lie on orthonormal axes and hold "
        f"{percent(latents.explained_variance_ratio.sum())} of the variance."
    )
    yield from (note for note in own_notes if not is_about(note, About.CHANGE))
    turned = [latents.names[at] for at in latents.reversed_axes]
    but = f", except for {listing(turned, k)}" * bool(turned)
    yield f"Each axis is signed so that its largest weight is positive{but}."


def _with(declared: Sequence[Option], given: Options) -> str:
    """' (algorithm: FastICA; iteration limit: 1,000)', or nothing."""
    parts = [
        f"{each.title.lower()}: {_caption(each, given.get(each.name, each.default))}"
        for each in declared
    ]
    return f" ({'; '.join(parts)})" if parts else ""


def _caption(option: Option, value: Value) -> str:
    if value is None:
        return "automatic"
    if option.choices and not isinstance(value, float):
        return option.choices.get(value, str(value))
    return value if isinstance(value, str) else f"{value:,}"


def _share_of(used: int, total: int, noun: str) -> str:
    return count(total, noun) if used == total else f"{used:,} of {count(total, noun)}"


def _columns_in(work: Work, wanted: Role) -> list[str]:
    pairs = zip(work.dataset.columns, work.recipe.roles, strict=True)
    return [column.name for column, role in pairs if role == wanted]
