"""What the Python functions return: copies of the numbers, which hold on to none of the data."""

import sys
from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from engine.api.inputs import is_a
from engine.core.arrays import Floats, Ints, Numbers
from engine.core.progress import SILENT
from engine.core.wording import count, listing
from engine.data.dataset import Categories, Role
from engine.data.transpose import naming_label
from engine.ica import Unmixing
from engine.project.work import Work
from engine.report.methods import methods_paragraph
from engine.tasks.report import Report
from engine.tasks.saved import completed, panes_of, reports_of
from engine.tasks.stability import probed
from engine.trials.latents.activity import rows_of

Table = Any
"""A frame of the kind that the data came in, or else a 2-D array."""


class Labels:
    """Puts the index and the column names of the user's frame on tables of results."""

    def __init__(self, data: object, work: Work) -> None:
        kinds = (each for each in ("pandas", "polars") if is_a(data, each, "DataFrame", "Series"))
        self.library = next(kinds, None)
        self.index: Any = None
        self._keys: dict[str, Any] = {}
        if self.library != "pandas":
            return
        frame: Any = data
        if not work.dataset.trials:  # whose rows are time bins
            self.index = frame.index
        self._keys = {str(key): key for key in getattr(frame, "columns", ())}
        read = (work.upright or work).dataset
        if self.index is not None and len(self.index) != read.n_rows:  # as when it was spread
            namer = naming_label(read, read.roles)
            self.index = namer and [read.cell(row, namer) for row in range(read.n_rows)]
        if work.upright:
            pairs = zip(work.upright.dataset.columns, work.upright.recipe.roles, strict=True)
            turned = [
                c.name for c, role in pairs if role is Role.MEASUREMENT and c.slot is not None
            ]
            self.index, self._keys = self.keys(turned), {}

    def keys(self, names: Sequence[str]) -> list[Any]:
        return [self._keys.get(name, name) for name in names]

    def rows(self, values: Numbers, headings: Sequence[Any]) -> Table:
        """For `values` with a row for each row of the data."""
        return self._table(values, headings, self.index)

    def columns(self, values: Numbers, names: Sequence[str], headings: Sequence[Any]) -> Table:
        """For `values` with a row for each of the data's columns `names`."""
        table = self._table(values, headings, self.keys(names))
        if self.library == "polars":
            table.insert_column(0, sys.modules["polars"].Series("column", names))
        return table

    def _table(self, values: Numbers, headings: Sequence[Any], index: Any) -> Table:
        if self.library == "pandas":
            pandas = sys.modules["pandas"]
            rows = pandas.Index(index) if isinstance(index, list) else index
            return pandas.DataFrame(np.array(values), rows, pandas.Index(list(headings)))
        if self.library == "polars":
            return sys.modules["polars"].from_numpy(np.array(values), list(headings), orient="row")
        return np.array(values)


def _lined_up(values: Numbers, rows: Ints, n_rows: int, gap: float = np.nan) -> Numbers:
    """With a row for each row of the data, whatever was left out."""
    whole = np.full((n_rows, *values.shape[1:]), gap, values.dtype)
    whole[rows] = values
    return whole


def _texts(cells: Categories) -> Numbers:
    return np.array([*cells.names, None], object)[cells.codes]


class Summary:
    """notes: what was left out, filled or capped, with rows counted from 1.
    checks: the questions about the data, and what was done on clear evidence. The `change` of
        each holds the keywords that do it or undo it.
    details: the command's JSON.
    files: the paths that `out` wrote.
    """

    def __init__(self, report: Report) -> None:
        self.notes, self.files = tuple(report.notes), tuple(report.files)
        self.checks = report.checks
        self.details: dict[str, Any] = report.details
        self._lines = tuple(report.summary)

    @property
    def _checked(self) -> list[str]:
        return [
            f"{'Check' if each.applied else 'Question'}: {each.told(each.keywords)}"
            for each in self.checks
        ]

    def __repr__(self) -> str:
        lines = [*self._lines, *[""] * bool(self.checks), *self._checked]
        return Report({}, lines, list(self.notes), {}, list(self.files)).as_text()

    def _repr_html_(self) -> str:
        title, *rest = map(escape, self._lines)
        body = "\n".join(rest).strip("\n")
        notes = "".join(f"<li>{escape(note)}</li>" for note in (*self._checked, *self.notes))
        names = ", ".join(name for name in vars(self) if not name.startswith("_"))
        # The classes keep a notebook from setting the text between two $ as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><b>{title}</b><pre>{body}</pre>'
            f"<ul>{notes}</ul><small>Attributes: {names}</small></div>"
        )


class Reduction(Summary):
    """scores: (n_rows, k), a row for each row of the data; NaN in those that were left out.
        None for a correlation or covariance matrix.
    rows: the positions of those that were fitted.
    axes, loadings: (n_columns, k) for `columns`; None for a map such as t-SNE.
    explained_variance, explained_variance_ratio: (k,); None if the method has none.
    clusters: (n_rows,) from 0, and -1 for a row left out; None unless the method finds them.
    projected: the scores of the second table, if there is one.
    """

    def __init__(self, work: Work, report: Report, labels: Labels, other: object = None) -> None:
        super().__init__(report)
        result, k, n_rows = work.result, work.k, work.dataset.n_rows
        assert result
        self.method, self.k, self.converged = result.recipe.method, k, result.converged
        self.names = names = tuple(map(result.component_name, range(k)))
        self.columns, self.rows = tuple(labels.keys(result.columns)), np.array(result.rows)
        self.scores: Table = None
        if work.dataset.has_points:
            self.scores = labels.rows(_lined_up(result.scores_for(k), self.rows, n_rows), names)
        self.axes: Table = None
        self.loadings: Table = None
        if result.has_axes:
            self.axes = labels.columns(result.axes[:, :k], result.columns, names)
            self.loadings = labels.columns(result.loadings_on(range(k)), result.columns, names)
        self.explained_variance: Floats | None = None
        self.explained_variance_ratio: Floats | None = None
        if result.has_explained_variance:
            self.explained_variance = result.variances[:k].copy()
            self.explained_variance_ratio = result.explained_variance_ratio[:k].copy()
        clusters = result.components.clusters
        self.clusters = None if clusters is None else _lined_up(clusters, self.rows, n_rows, -1)
        self.projected: Table = None
        if new := work.projected:
            own = Labels(None if work.upright else other, Work(new.dataset, work.recipe))
            scores = _lined_up(new.scores[:, :k], new.rows, new.dataset.n_rows)
            self.projected = own.rows(scores, names)


class AxisStability(Reduction):
    """The fit, and for its first `k` axes (at most 100):

    axis_angles_deg: (k,) how far each turns, as the median over the replicates.
    subspace_angle_deg: the same for their span.
    groups: the positions of the axes that mix with each other.
    eigenvalue_intervals: (k, 2), at 95 %.
    loadings_low, loadings_high: (n_columns, k), at 95 %.
    """

    def __init__(self, work: Work, report: Report, labels: Labels) -> None:
        super().__init__(work, report, labels)
        (result, found, k), told = probed(work), self.details
        self.verdict: str = told["verdict"]
        self.axis_angles_deg: Floats = np.array(told["axis_angles_deg"])
        self.subspace_angle_deg: float = told["subspace_angle_deg"]
        self.groups = [[number - 1 for number in group] for group in told["groups"]]
        self.eigenvalue_intervals: Floats = np.array(told["eigenvalue_intervals"])
        low, high = np.stack([found.loading_intervals(axis) for axis in range(k)], axis=-1)
        self.loadings_low: Table = labels.columns(low, result.columns, self.names[:k])
        self.loadings_high: Table = labels.columns(high, result.columns, self.names[:k])


class Sources(Summary):
    """sources: (n_frames, n_sources), strongest first, each at the size that a channel has it.
    mixing: (n_channels, n_sources), so that `sources @ mixing.T` gives the channels.
    unmixing: (n_sources, n_channels), the way back.
    frequencies_hz: for a room, whose matrices are complex arrays with a first axis for these.
    cleaned: (n_frames, n_channels) without the `removed` sources; None if there are none.
    """

    def __init__(self, work: Work, report: Report, labels: Labels) -> None:
        super().__init__(report)
        found = work.separation
        assert found
        model, channels = found.model, found.channels.names
        self.method, self.converged = found.method, bool(model.converged)
        self.rate_hz = found.channels.signal.rate_hz
        self.names, self.channels = tuple(found.names), tuple(labels.keys(channels))
        self.explained_variance_ratio: Floats = np.array(model.explained_variance_ratio)
        self.frequencies_hz: Floats | None = None
        self.mixing: Table = np.array(model.mixing)
        self.unmixing: Numbers = np.array(model.unmixing)
        sources = found.sources.T
        if isinstance(model, Unmixing):  # as they are written, with the channels' means
            self.mixing = labels.columns(model.mixing / model.peak_gains, channels, self.names)
            self.unmixing = model.unmixing * model.peak_gains[:, None]
            sources = sources + self.unmixing @ model.mean
        else:
            self.frequencies_hz = np.array(model.frequencies_hz)
        self.sources: Table = labels.rows(sources, self.names)
        self.removed = tuple(sorted(work.muted))
        self.cleaned: Table = None
        if self.removed:
            self.cleaned = labels.rows(found.without(self.removed), self.channels)


class LatentPaths(Summary):
    """scores: (n_bins, k), the time bins of the fitted trials, one trial after another.
    trial, condition, time_s: (n_bins,) for each of those bins.
    loadings: (n_units, k) orthonormal, for `units`.
    cross_validation: `ks`, `scores` and `errors`, if it chose K.
    """

    def __init__(self, work: Work, report: Report, labels: Labels) -> None:
        super().__init__(report)
        latents, trials = work.latents, work.dataset.trials
        assert latents and trials
        rows = rows_of(trials, latents.kept)
        owners = np.searchsorted(trials.starts, rows, "right") - 1
        self.method, self.k, self.converged = latents.method, len(latents.names), latents.converged
        self.names, self.units = latents.names, latents.unit_names
        self.scores: Table = labels.rows(latents.values[rows], self.names)
        self.trial, self.time_s = trials.numbers[owners], trials.times_s[rows]
        self.condition = _texts(trials.conditions)[owners]
        self.loadings: Table = labels.columns(latents.axes, self.units, self.names)
        self.explained_variance_ratio: Floats = np.array(latents.explained_variance_ratio)
        self.cross_validation: dict[str, Any] | None = self.details.get("cross_validation")


class Project(Summary):
    """The window's data, and its results, each None if there is none.

    data: (n_rows, n_columns) read-only, the measurements `columns`, with NaN in their gaps.
    labels: (n_rows,) cells for each label's name.
    excluded, selected: the positions of rows.
    compared: the fits in Compare's panes.
    methods: the methods paragraph.
    """

    def __init__(self, work: Work, notes: list[str], data: object) -> None:
        dataset, reports, labels = work.dataset, reports_of(work), Labels(data, work)
        pairs = list(zip(dataset.columns, work.recipe.roles, strict=True))
        slots = dataset.measured_slots(work.recipe.roles)
        is_whole = np.array_equal(slots, np.arange(dataset.values.shape[1]))
        self.name, self.data = (
            dataset.name,
            dataset.values if is_whole else dataset.values[:, slots],
        )
        self.columns = tuple(
            each.name for each, role in pairs if role is Role.MEASUREMENT and each.slot is not None
        )
        self.labels = {
            each.name: _texts(each.text) if each.text else np.array(dataset.numbers(each))
            for each, role in pairs
            if role is Role.LABEL
        }
        self.rate_hz = dataset.signal.rate_hz if dataset.signal else None
        self.excluded: Ints = np.array(work.recipe.excluded)
        self.selected: Ints = np.array(work.views.get("selected", ()), np.intp)
        self.reduction = work.result and Reduction(work, reports["reduce"], labels)
        self.stability = work.stability and AxisStability(work, reports["stability"], labels)
        own = Labels(None, work) if dataset.trials else labels  # sources are not in time bins
        self.separation = work.separation and Sources(work, reports["separate"], own)
        self.trajectories = work.latents and LatentPaths(work, reports["trajectories"], labels)
        self.compared = tuple(Reduction(*pane, labels) for pane in panes_of(work).values())
        self.methods = methods_paragraph(work)
        kinds = ("reduction", "stability", "separation", "trajectories", "compared")
        held = listing([kind for kind in kinds if getattr(self, kind)]) or "none"
        shape = f"{count(dataset.n_rows, 'row')}, {count(len(slots), 'column')}"
        lines = [f"{dataset.name}: {shape}", f"Results: {held}."]
        fields: dict[str, object] = {name: each.fields for name, each in reports.items()}
        super().__init__(Report(fields, lines, [*dataset.notes, *notes], checks=work.checks))


def results_of(work: Work, data: object = None) -> Project:
    """`data` is the frame that the work began with, if its index is to be kept."""
    notes: list[str] = []
    return Project(completed(work, notes, SILENT), notes, data)
