"""The Stability tab: which axes can be trusted."""

import math
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt

from engine.core.wording import count, number
from engine.data.dataset import Role
from engine.samples import PlaneSample, plane_sample
from gui.model.session import Session
from gui.plots.export import export_button
from gui.tabs.shared.panels import PlotChoice, reset_tool, spin_tool
from gui.tabs.shared.scree import KControl
from gui.tabs.shared.tab import ResultTab
from gui.tabs.stability.plots import (
    AnglePlot,
    AngleSweep,
    AxisFan,
    AxisMixing,
    EigenvalueIntervals,
    LoadingIntervals,
)
from gui.tabs.stability.state import PROBE_SLOTS, StabilityLook, probing, sweeping, trial_column
from gui.widgets.controls import Picker, Segmented, button, label, set_quietly, slider
from gui.widgets.layout import ACROSS, DOWN, STRETCH, Card, Split, boxed, column, row

STEPS_PER_DECADE = 10
DECIMALS = (-3, 8)
KINDS = {"resampling": "Resample rows", "noise": "Add noise", "rounding": "Round"}
KIND_TIPS = (
    "What another sample from the same source might give",
    "What measurement error of this size would do",
    "What keeping fewer decimals would do",
)


class PerturbationPanel(Card):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.kind = Segmented(KINDS, KIND_TIPS, on_choice=lambda kind: self._change(kind=kind))
        self.amount = slider("Size of the perturbation", self._set_amount)
        self.reading = label(look="muted", minimumWidth=176)
        self._labels: list[int | None] = [None]
        self.trials = Picker(
            "What is drawn: rows (in blocks, if they run in time), or trials that a label names",
            20,
            lambda index: session.show(trials=self._labels[index]),
        )
        self.k = KControl(session)
        self.k.setFixedWidth(130)
        self.verdict = label(look="verdict", wrap=True)
        self.verdict.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.verdict.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.basis = label(look="caption", wrap=True)
        self.again = button("Run again", session.scheduler.run_again)
        size = ((self.amount, 1), self.trials, self.reading)
        self._controls = row(self.kind, 8, *size, *self.k.parts, spacing=8)
        words = boxed(column(STRETCH, self.verdict, self.basis, STRETCH, spacing=3))
        words.setMinimumHeight(54)  # a verdict of two lines moves nothing
        self.stack(self._controls, row((words, 1), self.again, margin=4))
        self.follow(self._list_labels, lambda: (session.principal, trial_column(session)))
        self.follow(self._show_settings, lambda: session.looks[StabilityLook].perturbation)
        self.follow(
            self._show_verdict,
            lambda: (probing(session).value, probing(session).problem, session.kept),
        )

    def _change(self, **parts: Any) -> None:
        self._session.show(
            StabilityLook,
            perturbation=replace(self._session.looks[StabilityLook].perturbation, **parts),
        )

    def _set_amount(self, value: int) -> None:
        """For both kinds, further right is more."""
        if self.kind.value == "noise":
            self._change(size=10 ** (value / STEPS_PER_DECADE))
        else:
            self._change(decimals=-value)

    def _list_labels(self) -> None:
        if result := self._session.principal:
            labels = [index for index, role in enumerate(result.recipe.roles) if role is Role.LABEL]
            self._labels = [None, *labels]
            names = (f"Whole trials, by {result.dataset.columns[each].name}" for each in labels)
            first = "Single rows" if result.dataset.trials else "Rows, or blocks in time"
            self.trials.set_items([first, *names])
            self.trials.setCurrentIndex(self._labels.index(trial_column(self._session)))

    def _show_settings(self) -> None:
        chosen = self._session.looks[StabilityLook].perturbation
        self.kind.set_value(chosen.kind)
        self.amount.setVisible(chosen.kind != "resampling")
        self.trials.setVisible(chosen.kind == "resampling")
        self._controls.setStretchFactor(self.reading, int(chosen.kind == "resampling"))
        with QSignalBlocker(self.amount):
            if chosen.kind == "rounding":
                self.amount.setRange(-DECIMALS[1], -DECIMALS[0])
                self.amount.setValue(-chosen.decimals)
            else:
                self.amount.setRange(-8 * STEPS_PER_DECADE, 0)
                self.amount.setValue(round(math.log10(chosen.size) * STEPS_PER_DECADE))
        places = f"to {count(chosen.decimals, 'decimal')}"
        if chosen.decimals < 0:
            places = f"to the nearest {10**-chosen.decimals:,}"
        readings = {
            "noise": f"{number(chosen.size, 2)} of each deviation",
            "rounding": places,
            "resampling": "drawn with replacement",
        }
        self.reading.setText(readings[chosen.kind])

    def _show_verdict(self) -> None:
        latest = probing(self._session)
        stability = latest.value.stability if latest.value else None
        waiting = latest.problem or "Checking…"
        self.verdict.setText(stability.verdict(self._session.kept) if stability else waiting)
        self.again.setVisible(latest.cancelled)
        basis = ""
        if stability:
            so_far = "" if stability.finished else " so far"
            replicates = count(stability.n_replicates, "replicate") + so_far
            source = f"From {replicates}, by {stability.perturbation.description}."
            basis = " ".join([source, *stability.notes])
        self.basis.setText(basis)


class FanPanel(Card):
    """The plane sample also gets the slider for its gap here."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = AxisFan(session)
        self.view.setStatusTip("Drag to orbit, right-drag to pan, scroll to zoom")
        self.gap = slider("Gap between the first two eigenvalues", self._set_gap, maximum=90)
        self.gap_reading = label(look="muted", minimumWidth=36)
        self._gap_row = boxed(
            row(label("Eigenvalue gap", "strong"), self.gap, self.gap_reading, spacing=8)
        )
        self.spin = spin_tool(self.view, "Rotate by itself")
        tools = (reset_tool(self.view), self.spin, export_button(session, lambda: self.view))
        self.stack(row(4, (self._gap_row, 6), STRETCH, *tools), self.view)
        self.follow(self._update, lambda: session.dataset)

    def _set_gap(self, percent: int) -> None:
        self._session.remake("Change Gap", lambda _: plane_sample(percent / 100), PROBE_SLOTS)

    def _update(self) -> None:
        dataset = self._session.dataset
        self._gap_row.setVisible(isinstance(dataset, PlaneSample))
        if isinstance(dataset, PlaneSample):
            self.gap_reading.setText(f"{100 * dataset.gap:.0f} %")
            if not self.gap.isSliderDown():
                set_quietly(self.gap, round(100 * dataset.gap))


class AnglesPanel(PlotChoice):
    def __init__(self, session: Session) -> None:
        self.notes = label(look="caption", wrap=True)
        forms = {AnglePlot: "Angles", AngleSweep: "Against noise"}
        super().__init__(
            session, "stability.angles-form", "angles against-noise", forms, below=(self.notes,)
        )
        self.turned.connect(self._update)
        self.follow(self._update)

    def _update(self) -> None:
        sweep = sweeping(self._session).ready if self.form.value is AngleSweep else None
        self.notes.setText(" ".join(sweep.notes) if sweep else "")
        self.notes.setVisible(bool(self.notes.text()))


class IntervalsPanel(PlotChoice):
    def __init__(self, session: Session) -> None:
        self.axis = Picker(
            "Component", 4, lambda index: session.show(StabilityLook, probed_axis=index)
        )
        forms = {
            EigenvalueIntervals: "Eigenvalues",
            LoadingIntervals: "Loadings",
            AxisMixing: "Mixing",
        }
        super().__init__(
            session, "stability.intervals-form", "eigenvalues loadings mixing", forms, (self.axis,)
        )
        self.turned.connect(self._update)
        self.follow(self._update, lambda: (self._names(), session.looks[StabilityLook].probed_axis))

    def _names(self) -> list[str]:
        probe = probing(self._session).value
        if not probe:
            return []
        return [probe.result.component_name(each) for each in range(probe.stability.n_axes)]

    def _update(self) -> None:
        self.axis.setVisible(self.form.value is LoadingIntervals)
        self.axis.set_items(self._names())
        self.axis.setCurrentIndex(
            min(self._session.looks[StabilityLook].probed_axis, self.axis.count() - 1)
        )


class StabilityTab(ResultTab):
    def __init__(self, session: Session) -> None:
        self.controls = PerturbationPanel(session)
        self.fan = FanPanel(session)
        self.angles = AnglesPanel(session)
        self.intervals = IntervalsPanel(session)
        cards = ((boxed(column(each), "card"), 250) for each in (self.angles, self.intervals))
        side = Split("stability down", DOWN, *cards)
        side.setStretchFactor(1, 1)
        plots = Split("stability across", ACROSS, (self.fan, 560), (side, 470))
        plots.setStretchFactor(1, 1)
        super().__init__(session, boxed(column(self.controls, (plots, 1), spacing=8)))

    def lack(self) -> str:
        result = self._session.result
        if result and result.dataset.pairwise:
            return result.lacks_samples("Stability")
        unfit = result is not None and not result.nested
        return "It tests principal axes, and the subspaces that they span." * unfit
