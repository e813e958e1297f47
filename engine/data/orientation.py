"""Whether a table has its samples in columns, judged by its names and a sample of its values.

Samples of one kind are alike: they share a scale, and agree on which features are large. That
alone fits repeated measures too, so it only raises a question. Names decide.
"""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from engine.core.arrays import Floats
from engine.core.options import NO_OPTIONS, Options
from engine.core.progress import SILENT, Progress
from engine.core.wording import listing
from engine.data.checks import Check
from engine.data.dataset import Column, Dataset, Reason, Role
from engine.data.labels import count_levels
from engine.data.mapped import is_lost, take
from engine.data.names import LEVEL_SEPARATOR, are_placeholders, words_of
from engine.data.transpose import DESCRIBES, EITHER_WAY, IN_COLUMNS, MAX_COLUMNS, naming_label

_FEATURE = re.compile(
    r"\b(?:(?:ens|entrez)?g[eè]ne?s?|probe(?:set)?s?|feat(?:ure)?s?|transcripts?|prote[ií]n[aes]?"
    r"|peptides?|m[eé]tabolit[eo]?s?|lipids?|otus?|asvs?|taxon|taxa|mi ?rna|cp ?g|snps?|ensembl"
    r"|entrez|id ref|ген|基因|遺伝子|유전자)(?:id|name|symbol)?\b"
)
# "Probe" alone is German for a sample.
_GENE = re.compile(r"g[eè]n|probe.?set|feat|transcr|ref|ген|基因|遺伝子|유전자", re.IGNORECASE)
# The stable ids of the public databases of genes, probes, proteins and variants.
_ACCESSION = re.compile(
    r"ENS[A-Z]*[GTP]\d{11}|[NX][MRP]_\d{6}|.+_at$|ILMN_\d|cg\d{8}|rs\d{3,}$|FBgn\d|WBGene\d"
    r"|AT[1-5]G\d{5}|Y[A-P][LR]\d{3}[CW]|[a-z]{3}-(?:miR|let)-|HMDB\d|[OPQ]\d[A-Z][A-Z\d]{2}\d$"
)
_SYMBOL = re.compile(r"([A-Z][A-Za-z]{1,6})\d{1,3}(?:[A-Za-z]\d{0,2})?")  # TP53, Slc2a1
_AXIS = re.compile(
    r"wave ?(?:len|num)|wellen(?:l|zahl)|d.onde|de onda|d.onda|golflengte|raman|chemical shift"
    r"|длина волны|波[长長数]|파장"
    r"|^\W*(?:wl|λ|lambda|nm|[µu]m|cm\W*1|cm⁻¹|1/cm|ppm|m/?z)\W*(?:nm\W*)?$",
    re.IGNORECASE,
)
_GROUPING = frozenset({"label", "class", "group", "condition", "treatment", "phenotype"})
_DESCRIBING = re.compile(
    r"(?:(?:gene|tx|transcript|exon|effective|eff|chrom|row|average|ncbi|entrez) )*"
    r"(?:start|end|stop|length|len|width|pos|position|strand|chr|chrom|chromosome|gc(?: content)?"
    r"|tax(?:on|onomy)? ?id|entrez(?:gene)?(?: ?id)?|m ?z|mass|rt|retention time|charge)"
    r"(?: bp| kb| min| s| position)?"
)

_MIN_ROWS = 10
_MIN_SAMPLES = 3
_MANY_ROWS = 50
_SAMPLED_ROWS = 500
_SAMPLED_COLUMNS = 60


def opens_turned(dataset: Dataset) -> bool:
    """Whether reading found clear evidence that the samples are in columns."""
    found = any(check.kind == IN_COLUMNS and not check.applied for check in dataset.checks)
    return found and not dataset.trials


def are_gene_ids(names: list[str]) -> bool:
    """Whether these are mostly accessions, or symbols of many families."""
    stems = {match[1] for name in names if (match := _SYMBOL.fullmatch(name))}
    n_accessions = sum(bool(_ACCESSION.match(name)) for name in names)
    return n_accessions > len(names) / 2 or len(stems) > len(names) / 4


def without_question(dataset: Dataset) -> Dataset:
    """For a user who has said which way round the table is."""
    checks = tuple(each for each in dataset.checks if each.kind not in (IN_COLUMNS, EITHER_WAY))
    return dataset if checks == dataset.checks else replace(dataset, checks=checks)


def find_orientation(
    dataset: Dataset, _: Options = NO_OPTIONS, progress: Progress = SILENT
) -> Dataset:
    """Adds the check, and makes labels of the columns that describe the features.

    The table is turned by whoever opens it, who keeps this one to go back to.
    """
    measured = [each for each in dataset.columns if each.role is Role.MEASUREMENT]
    if not _MIN_ROWS <= dataset.n_rows <= MAX_COLUMNS or len(measured) < _MIN_SAMPLES:
        return dataset
    if dataset.pairwise or is_lost(dataset.values):
        return dataset
    first = dataset.columns[0]
    ends = (*dataset.columns[:2], dataset.columns[-1])  # a frame's index comes last
    axis = next((each for each in ends if _is_axis(dataset, each)), None)
    ids = first if first in measured and _are_feature_numbers(dataset, first) else None
    if not (axis or ids) and _could_be_an_axis(dataset, first, measured):
        if are_placeholders([each.name for each in measured]):  # with no header, it may be a time
            text = "The first column may hold wavelengths, so the others may be the samples."
            return _with_check(dataset, EITHER_WAY, text)
        axis = first
    namer = axis or ids or naming_label(dataset, dataset.roles)
    measured = [each for each in measured if each is not namer]
    describing = _describing(dataset, measured) if namer else []
    if axis:  # some instruments write the axis again before each curve
        describing += [each for each in measured if _repeats(dataset, each, axis)]
        describing = list(dict.fromkeys(describing))
    samples = [each for each in measured if each not in describing]
    if len(samples) < _MIN_SAMPLES:
        return dataset
    cells = _sample(dataset, samples)
    if len(cells) < _MIN_ROWS:
        return dataset
    agreement = float(np.median(_agreement(cells)))
    evidence = ""
    if axis:
        evidence = f"The rows run along a spectrum ({axis.name})"
    elif namer and _share_a_scale(cells, 0.4 if agreement > 0.8 else 0.25):
        evidence = _evidence(dataset, namer, samples, agreement)
    if not evidence and _is_peak_list(measured) and agreement > 0.6:
        evidence = "The rows are peaks, each with a mass and a retention time"
        describing = _describing(dataset, measured)
        samples = [each for each in measured if each not in describing]
    if evidence:
        text = f"{evidence}, so the {len(samples):,} columns of values are the samples"
        if describing:
            text += f", without {listing([each.name for each in describing])}"
        reasons: dict[Column | None, str] = dict.fromkeys(describing, DESCRIBES)
        reasons |= {axis: "spectral axis", ids: Reason.ID}
        columns = tuple(
            replace(each, role=Role.LABEL, reason=reasons[each]) if each in reasons else each
            for each in dataset.columns
        )
        return _with_check(replace(dataset, columns=columns), IN_COLUMNS, f"{text}.")
    if not describing and _could_be_either(dataset, namer, cells, agreement):
        text = (
            f"The {len(samples):,} columns are all alike over {dataset.n_rows:,} rows, so they "
            "may be the samples."
        )
        return _with_check(dataset, EITHER_WAY, text)
    return dataset


def _with_check(dataset: Dataset, kind: str, text: str) -> Dataset:
    check = Check(kind, text, False, "Transpose", {"transpose": True})
    return replace(dataset, checks=(*dataset.checks, check))


def _evidence(dataset: Dataset, namer: Column, samples: list[Column], agreement: float) -> str:
    """What shows that the rows are features, given that the columns share a scale."""
    rows = range(0, dataset.n_rows, max(1, dataset.n_rows // _SAMPLED_ROWS))
    names = [dataset.cell(row, namer) for row in rows]
    half = len(names) / 2
    if sum(bool(_ACCESSION.match(name)) for name in names) > half:
        return f"The rows have ids of genes or the like, such as {names[0]}"
    headings = [
        each.name
        for each in (namer, *dataset.columns[:3])
        if each not in samples and count_levels(dataset, each) > dataset.n_rows / 2
    ]
    is_named = any(map(names_features, headings)) or sum(map(names_features, names)) > half
    # Taxa and proteins may be the samples themselves, and their traits the columns.
    is_sure = bool(_GENE.search(" ".join([*headings, names[0]]))) or _are_a_series(samples)
    if is_named and ((is_sure and agreement > 0.3) or dataset.n_rows >= 10 * _MANY_ROWS):
        return f"The rows are named as features, such as {names[0]}"
    stems = {match[1] for name in names if (match := _SYMBOL.fullmatch(name))}
    if len(stems) > max(_MANY_ROWS, half / 2) and agreement > 0.6:
        return f"The rows have symbols of genes, such as {names[0]}"
    groups = _row_of_labels(samples)
    is_headed = not _GROUPING.isdisjoint(words_of(namer.name))
    if groups and (is_headed or (agreement > 0.9 and dataset.n_rows > 3 * len(samples))):
        return f"A row of labels ({listing(groups)}) puts the columns in groups"
    return ""


def _is_peak_list(measured: list[Column]) -> bool:
    names = [" ".join(words_of(each.name)) for each in measured[:10]]
    forms = (r"(row |average )?m ?z", r"(row |average )?(rt|retention time)( min| s)?")
    has_both = all(any(re.fullmatch(form, name) for name in names) for form in forms)
    return has_both and len(measured) >= 2 + _MIN_SAMPLES and _are_a_series(measured[2:])


def _are_a_series(columns: list[Column]) -> bool:
    """Whether most are numbered, or start as another does, like the names of samples."""
    stems = Counter(_stem(each.name) for each in columns)
    alike = (stems[_stem(each.name)] > 1 or any(map(str.isdigit, each.name)) for each in columns)
    return sum(alike) > 0.7 * len(columns)


def _could_be_either(
    dataset: Dataset, namer: Column | None, cells: Floats, agreement: float
) -> bool:
    """Many rows of a few columns that are all alike, unless the rows are moments."""
    n_samples = len(dataset.starting_slots)
    if n_samples < 4 or dataset.n_rows < max(_MANY_ROWS, 5 * n_samples):
        return False
    if agreement < 0.9 or not _share_a_scale(cells, 0.15):
        return False
    if any(each.reason in (Reason.TIME, Reason.DATE) for each in dataset.columns):
        return False
    if namer and namer.slot is None:
        return True
    if any(each.slot is None for each in dataset.columns):  # the rows have groups, and no names
        return False
    level = take(dataset.values, np.arange(_MANY_ROWS), dataset.starting_slots[:1]).astype(float)
    level = level[np.isfinite(level)]
    return len(level) > 2 and bool(np.diff(level).std() > 0.7 * level.std())


def names_features(name: str) -> bool:
    return bool(_FEATURE.search(" ".join(words_of(name))))


def names_an_axis(name: str) -> bool:
    return bool(_AXIS.search(name))


def _are_feature_numbers(dataset: Dataset, column: Column) -> bool:
    if not names_features(column.name) or any(map(str.isdigit, words_of(column.name))):
        return False
    following = [each for each in dataset.columns[1:3] if each.slot is not None]
    if any(names_features(each.name) for each in following):  # genes in columns
        return False
    cells = dataset.numbers(column)
    are_ids = (cells == np.round(cells)).all() and (
        cells.max() > 999 or (np.diff(cells) == 1).all()
    )
    return bool(are_ids) and len(np.unique(cells)) == len(cells)


def _is_axis(dataset: Dataset, column: Column) -> bool:
    return names_an_axis(column.name) and _moves_evenly(dataset, column)


def _repeats(dataset: Dataset, column: Column, axis: Column) -> bool:
    if not names_an_axis(column.name):
        return False
    return bool(np.allclose(dataset.numbers(column), dataset.numbers(axis), rtol=0.01))


def _could_be_an_axis(dataset: Dataset, column: Column, measured: list[Column]) -> bool:
    """With no telling name: places in the range of optical spectra, beside curves of one shape."""
    is_unnamed = column.name.casefold() in ("x", "column 1", "unnamed: 0")
    if not is_unnamed or column.slot is None or dataset.n_rows < _MANY_ROWS:
        return False
    low, high = np.sort(dataset.numbers(column)[[0, -1]])
    are_years = low >= 1500 and high <= 2100
    if are_years or not 180 <= low < high / 1.2 < 12_000:
        return False
    if not _moves_evenly(dataset, column):
        return False
    cells = _sample(dataset, [each for each in measured if each is not column])
    if len(cells) < _MIN_ROWS or np.median(_agreement(cells)) < 0.95:
        return False
    return bool(np.diff(cells, axis=0).std() < 0.5 * cells.std(axis=0).mean())


def _moves_evenly(dataset: Dataset, column: Column) -> bool:
    """One way, in steps that change slowly."""
    if column.slot is None or dataset.n_rows < 2 * _MIN_ROWS:
        return False
    steps = np.diff(dataset.numbers(column).astype(np.float64))
    if not ((steps > 0).all() or (steps < 0).all()):
        return False
    return bool(np.median(np.abs(np.diff(steps) / steps[1:])) < 0.25)


def _row_of_labels(samples: list[Column]) -> list[str]:
    """The groups in one row of the header, where another row gives each column its own name."""
    parts = [each.name.split(LEVEL_SEPARATOR) for each in samples]
    if len({len(part) for part in parts}) > 1:
        return []
    levels = [Counter(level) for level in zip(*parts, strict=True)]
    if all(len(level) < len(samples) for level in levels):
        return []
    return next((list(each) for each in levels if 2 <= len(each) <= len(samples) / 2), [])


def _describing(dataset: Dataset, measured: list[Column]) -> list[Column]:
    """Columns such as a gene's length: named so, or at either end and unlike all the samples."""
    ends = dict.fromkeys([*measured[:10], *measured[-10:]])
    named = [each for each in ends if _DESCRIBING.fullmatch(" ".join(words_of(each.name)))]
    rest = [each for each in measured if each not in named]
    if len(rest) <= _MIN_SAMPLES:
        return named
    rest = rest[: _SAMPLED_COLUMNS // 2] + rest[_SAMPLED_COLUMNS // 2 :][-_SAMPLED_COLUMNS // 2 :]
    cells = _sample(dataset, rest)
    if len(cells) < _MIN_ROWS:
        return named
    agreement = _agreement(cells)
    alike = agreement > 0.7 * agreement.max()
    if agreement.max() < 0.8 or alike.sum() < _MIN_SAMPLES:
        return named
    # A sample that failed agrees with no other either, but it is named like them.
    stems = {_stem(each.name) for each, own in zip(rest, alike, strict=True) if own}
    middles = np.median(cells, axis=0)
    apart = (middles > 1.5 * middles[alike].max()) | (middles < middles[alike].min() / 1.5)
    start, last = np.flatnonzero(alike)[[0, -1]]
    unlike = [
        each
        for at, each in enumerate(rest)
        if not start <= at <= last and apart[at] and _stem(each.name) not in stems
        if not re.search(r"\d|blan[kc]", each.name, re.IGNORECASE)
    ]
    return [each for each in measured if each in named or each in unlike]


def _stem(name: str) -> str:
    return next(iter(words_of(name)), "")


def _sample(dataset: Dataset, columns: list[Column]) -> Floats:
    """(rows, columns) spread evenly over the table. A gap takes the median of its row."""
    rows = np.arange(0, dataset.n_rows, -(-dataset.n_rows // _SAMPLED_ROWS))
    slots = np.array([each.slot for each in columns[:: -(-len(columns) // _SAMPLED_COLUMNS)]])
    cells = take(dataset.values, rows, slots).astype(np.float64)
    cells[~np.isfinite(cells)] = np.nan
    cells = cells[np.isfinite(cells).mean(axis=1) > 0.5]
    gaps = np.isnan(cells)
    return np.where(gaps, np.nanmedian(cells, axis=1)[:, None], cells) if gaps.any() else cells


def _ranks(cells: Floats) -> Floats:
    """From 0 to 1 over all the cells; ties share their mean."""
    ordered = np.sort(cells, axis=None)
    both = np.searchsorted(ordered, cells, "left") + np.searchsorted(ordered, cells, "right")
    return np.asarray(both / (2 * cells.size))


def _agreement(cells: Floats) -> Floats:
    """(n_columns,) each column's median rank correlation with the others."""
    ranks = np.array([_ranks(column) for column in cells.T]) - 0.5
    ranks /= np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1e-12)
    others = (ranks @ ranks.T)[~np.eye(len(ranks), dtype=bool)].reshape(len(ranks), -1)
    return np.asarray(np.median(others, axis=1))


def _share_a_scale(cells: Floats, tolerance: float) -> bool:
    """Whether the mean rank of nine columns in ten is within `tolerance` of the middle."""
    offsets = np.abs(_ranks(cells).mean(axis=0) - 0.5)
    return bool(np.quantile(offsets, 0.9, method="higher") < tolerance)
