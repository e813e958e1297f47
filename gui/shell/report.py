"""The report, the methods paragraph and the command, for what the window holds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QGuiApplication, QImage

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import count, listing
from engine.project.work import Work
from engine.report.command import command_line, file_warning, python_code
from engine.report.methods import methods_paragraph
from engine.report.page import Figure, write_report
from engine.tasks.reduce import Reduce
from engine.tasks.stability import Probe
from engine.tasks.trajectories import Trajectories
from gui.model.analyses import loadings_verdict
from gui.model.follow import Follower
from gui.model.session import CLEANING, Session
from gui.plots.export import FigureSize, encode_png, render_image
from gui.plots.view import PlotView
from gui.shell.projects.contents import work_of
from gui.shell.workspace import Workspace
from gui.tabs.stability.plots import AnglePlot, AngleSweep
from gui.tabs.stability.state import sweeping
from gui.widgets.files import ask_to_save, export_name, write_in_background

if TYPE_CHECKING:
    from gui.shell.window import Window

WIDTH_MM = 170
DPI = 240
TALL_MM, USUAL_MM, LOW_MM = 115, 85, 62
STEP_MS = 15
NOTHING_YET = "There is no result to describe yet. Fit or separate the data first."
NO_VERDICT = "For a verdict on the axes, open the Stability tab first."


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
    if not result.dataset.has_points:
        caption = f"The loadings on {shown}."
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


def ask_to_export_report(window: "Window") -> None:
    session = window.session

    def export(path: Path) -> None:
        ReportExport(window, path)

    if session.jobs.busy or work_of(session).commands:
        ask_to_save(window, export_name(session, "report", "html"), export)
    else:
        session.failed.emit(NOTHING_YET)


def copy_methods(window: "Window") -> None:
    def paragraph(work: Work) -> tuple[str, str]:
        if not work.commands:
            raise InputError(NOTHING_YET)
        return methods_paragraph(work), " ".join(["Methods paragraph copied.", *_missing(work)])

    _copy(window.session, paragraph, ("suggestions", "prober", Probe.slot))


def copy_command(window: "Window") -> None:
    _copy_call(window, command_line, "Command", "Add --out and a folder to write its tables.")


def copy_python(window: "Window") -> None:
    _copy_call(window, python_code, "Python code", "It leaves the numbers in “result”.")


def _copy_call(window: "Window", write: Callable[[str, Work], str], what: str, advice: str) -> None:
    def text(work: Work) -> tuple[str, str]:
        told = f"{what} copied. {file_warning(work) or advice}"
        return write(_command_in_sight(window), work), told

    _copy(window.session, text)


class ReportExport(QObject):
    """Waits for running work, draws one figure in each turn of the event loop, and then writes
    the page in the background."""

    def __init__(self, window: "Window", path: Path) -> None:
        super().__init__(window)
        self._window, self._session, self._path = window, window.session, path
        self._state: object = None
        self._drawn: list[tuple[Shot, QImage]] = []
        self._timer = QTimer(self, interval=STEP_MS)
        self._timer.timeout.connect(self._step)
        self._timer.start()
        self._session.opened.connect(self._abandon)
        self._session.closing.connect(self._stop)
        waiting = " It waits for the work that is running." * self._session.jobs.busy
        self._session.announced.emit(f"Preparing {path.name}.{waiting}")

    def _step(self) -> None:
        try:
            if not self._session.jobs.busy:
                with self._session.scheduler.at_hand_only():
                    self._advance()
        except Exception as error:
            self._stop()
            self._session.report(error)

    def _advance(self) -> None:
        session, work = self._session, work_of(self._session)
        if not work.commands:
            raise InputError(NOTHING_YET)
        state = (session.document, session.looks, work.commands, work.result, work.stability)
        if state != self._state:  # figures from before a change would not match the tables
            self._state, self._drawn = state, []
        shots = shots_for(self._window.workspace, work)
        if len(self._drawn) >= len(shots):
            self._stop()
            write_in_background(session, self._path, partial(_write, work, self._drawn, self._path))
            return
        shot = shots[len(self._drawn)]
        for follower in shot.view.findChildren(Follower):
            follower.catch_up(even_if_hidden=True)
        if not session.jobs.busy:
            self._drawn.append((shot, render_image(shot.view, shot.size)))

    def _abandon(self) -> None:
        self._stop()
        self._session.failed.emit(f"{self._path.name} was not written, as other data was opened.")

    def _stop(self) -> None:
        self._timer.stop()
        self.deleteLater()


def _write(
    work: Work, drawn: list[tuple[Shot, QImage]], path: Path, progress: Progress
) -> tuple[str, ...]:
    figures = []
    for index, (shot, image) in enumerate(drawn):
        progress(0.9 * index / len(drawn))
        figures.append(Figure(shot.command, shot.title, shot.caption, encode_png(image)))
    write_report(work, figures, path, progress.part(0.9, 1))
    return _missing(work)


def _missing(work: Work) -> tuple[str, ...]:
    unjudged = work.result and work.result.nested and not work.stability
    return (NO_VERDICT,) if unjudged else ()


def _copy(
    session: Session, make: Callable[[Work], tuple[str, str]], needs: tuple[str, ...] = ()
) -> None:
    """`make` gives the text, and what to tell the user. `needs` are the jobs that it rests on."""
    try:
        if any(
            map(session.jobs.running, ("load", CLEANING, Reduce.slot, Trajectories.slot, *needs))
        ):
            raise InputError("The fit is still running. Copy again when it has finished.")
        text, message = make(work_of(session))
    except InputError as error:
        session.report(error)
    else:
        QGuiApplication.clipboard().setText(text)
        session.announced.emit(message)


def _command_in_sight(window: "Window") -> str:
    workspace, dataset = window.workspace, window.session.dataset
    assert dataset
    tab = workspace.tabs.currentWidget()
    if tab is workspace.live:
        raise InputError("A live stream has no command. Turn to another tab.")
    if tab is workspace.compare:
        raise InputError("A command fits one method. Click Explore on a pane, and copy that.")
    if tab is workspace.stability:
        return "stability"
    if dataset.trials and tab in (workspace.trajectories, workspace.data):
        return "trajectories"
    if dataset.signal and tab in (workspace.ica, workspace.data):
        return "separate"
    return "reduce"
