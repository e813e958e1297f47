"""A linked file that has changed takes over the settings of its project."""

from dataclasses import replace

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import count
from engine.data.dataset import Dataset
from engine.data.join import join
from engine.data.transpose import transpose
from engine.project.carry import carry_recipe, carry_roles, column_in
from engine.project.links import Changed
from engine.trials.conversion import as_trials
from gui.model.document import Document
from gui.model.looks import Display, Looks, Until


def take_over(
    document: Document, looks: Looks, changed: list[Changed], progress: Progress
) -> tuple[Document, Looks, list[str]]:
    """The same decisions on the data as it is now, and notes on what did not carry over."""
    notes: list[str] = []
    projected = document.new_rows
    if projected and (found := _now(projected, changed)):
        document = replace(document, new_rows=found)
    others = [each for each in changed if not (projected and each.stand_in is projected.values)]
    renewed = _renewed(document, others, notes, progress)
    if renewed.dataset is document.dataset:
        return renewed, looks, notes
    old, new = document.dataset, renewed.dataset
    if old.n_rows != new.n_rows:
        notes.insert(0, f"It has {count(new.n_rows, 'row')}, and had {old.n_rows:,}.")
    display = looks[Display]
    colour_by, trials = display.colour_by, display.trials
    if isinstance(colour_by, int) and (colour_by := column_in(new, old, colour_by)) is None:
        colour_by = "auto"
    same_columns = [each.name for each in old.columns] == [each.name for each in new.columns]
    looks = looks.after(Until.FILE_CHANGED).changing(
        Display,
        colour_by="auto" if colour_by == "clusters" else colour_by,
        trials=None if trials is None else column_in(new, old, trials),
        image_shape=display.image_shape if same_columns else None,
    )
    return renewed, looks, notes


def _now(dataset: Dataset, changed: list[Changed]) -> Dataset | None:
    return next((each.dataset for each in changed if each.stand_in is dataset.values), None)


def _renewed(
    document: Document, changed: list[Changed], notes: list[str], progress: Progress
) -> Document:
    old, upright = document.dataset, document.upright
    if upright:
        projected = upright.new_rows and _now(upright.new_rows, changed)
        upright = replace(upright, new_rows=projected or upright.new_rows)
        upright = _renewed(upright, changed, notes, progress)
        if upright.dataset.raw is document.source:
            return replace(document, upright=upright)
        new = transpose(upright.dataset, upright.recipe.roles, progress)
    elif old.trials and changed:
        table, uncut = changed[0].dataset, document.before_trials
        roles = uncut and carry_roles(*uncut, table, notes)
        new = as_trials(table, roles, old.trials.options, progress)
    elif found := _now(old.raw, changed):
        new = found
    else:
        return document
    for sheet in old.sheets:
        try:
            new = join(new, sheet)
        except InputError as error:
            notes.append(str(error))
    recipe = carry_recipe(old, document.recipe, new, notes)
    if document.muted or old.cleaning:
        notes.append("Muted sources are not carried over, as the sources are new.")
    notes[:] = dict.fromkeys(notes)
    return replace(document, dataset=new, recipe=recipe, upright=upright, muted=frozenset())
