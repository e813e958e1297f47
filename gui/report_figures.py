"""Which plots go into the report, at what size and with what caption."""

from collections.abc import Iterator
from dataclasses import dataclass

from engine.project.work import Work
from engine.words import count, listing
from gui.analyses import loadings_verdict, sweeping
from gui.figure import FigureSize
from gui.plot.view import PlotView
from gui.views.angle_sweep import AngleSweep
from gui.views.stability_plots import AnglePlot
from gui.workspace import Workspace

WIDTH_MM = 170
DPI = 240
TALL_MM, USUAL_MM, LOW_MM = 115, 85, 62


@dataclass(frozen=True, eq=False)
class Shot:
    """`command` names the report's section."""

    command: str
    view: PlotView
    title: str
    caption: str
    size: FigureSize


def shots_for(workspace: Workspace, work: Work) -> list[Shot]:
    """The window's own views, so that each has the form, camera and zoom that the user gave it."""
    sections = {
        "reduce": _components,
        "stability": _stability,
        "separate": _sources,
        "trajectories": _trajectories,
    }
    return [
        Shot(command, view, view.title, caption, FigureSize(WIDTH_MM, height_mm, DPI))
        for command in work.commands
        for view, height_mm, caption in sections[command](workspace, work)
    ]


Plots = Iterator[tuple[PlotView, int, str]]


def _components(workspace: Workspace, work: Work) -> Plots:
    explore, result = workspace.explore, work.result
    assert result
    session = explore.projection.view.session
    shown = listing([result.component_name(each) for each in session.shown_components])
    hidden = len(session.display.hidden)
    caption = f"The scores of {count(len(result.rows), 'row')} on {shown}."
    caption += f" It hides {count(hidden, 'group')}." * bool(hidden)
    yield explore.projection.view, TALL_MM, f"{caption} {result.method.caution}"
    if result.components.grid:
        yield explore.grid.content.view, TALL_MM, "The distances between units, and their rows."
    if len(result.spectrum):
        caption = "Each principal component's share of the variance, and their running total."
        yield explore.scree.view, LOW_MM, caption
    if result.has_axes:
        caption = result.method.loadings_are
        if not work.stability and (quick := loadings_verdict(session)):
            basis = f"By a quick bootstrap of {count(quick.n_replicates, 'replicate')}:"
            verdict = quick.verdict_on(session.shown_components)
            caption = " ".join([caption, basis, verdict, *quick.notes])
        yield explore.loadings.view, USUAL_MM, caption


def _stability(workspace: Workspace, work: Work) -> Plots:
    tab = workspace.stability.content
    after = f"after {work.perturbation.description}."
    yield tab.fan.view, TALL_MM, f"The refitted axes, {after}"
    swept = tab.angles.form.value is AngleSweep and sweeping(tab.fan.view.session).ready
    if swept:
        yield tab.angles.view, LOW_MM, "How far the axes turn with each size of noise."
    elif tab.angles.form.value is AnglePlot:
        yield tab.angles.view, LOW_MM, f"How far the axes turn {after}"
    yield tab.intervals.view, USUAL_MM, f"Over the replicates, {after}"


def _sources(workspace: Workspace, work: Work) -> Plots:
    tab = workspace.ica.content
    assert work.separation
    yield tab.listening.channels, USUAL_MM, "The recording, before separation."
    yield tab.listening.sources, USUAL_MM, work.separation.status
    n_channels = len(work.separation.channels.names)
    yield tab.matrices.view, min(20 + 14 * n_channels, TALL_MM), ""


def _trajectories(workspace: Workspace, work: Work) -> Plots:
    tab = workspace.trajectories.content
    assert work.latents
    yield tab.space.view, TALL_MM, work.latents.status
    yield tab.time.latents, USUAL_MM, "Each condition's mean against time."
    if work.dimension:
        caption = f"The best number of latents is {work.dimension.best}."
        yield tab.dimension.view, LOW_MM, caption
