"""The command line, or the Python, that gives the numbers of a piece of work again."""

import shlex
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from engine.analysis.stability.prober import MAX_AXES
from engine.analysis.stability.trials import own_trial_column
from engine.core.arrays import Ints
from engine.core.errors import InputError
from engine.core.wording import listing
from engine.data.dataset import Dataset
from engine.data.labels import groupings
from engine.data.orientation import find_orientation, opens_turned
from engine.data.preprocessing import chosen_steps
from engine.data.presets import PRESETS
from engine.data.provenance import SourceFile
from engine.methods.method import GROUPS
from engine.methods.registry import METHODS
from engine.project.work import Work
from engine.report.flags import (
    FLAG_NAMES,
    SEPARATE,
    SOURCE,
    Setting,
    changed_roles,
    does_not_apply,
    flag,
    number_flags,
    option_flags,
    role_flags,
)
from engine.signals.separation import OPTIONS as SEPARATION_OPTIONS
from engine.trials.conversion import cut_from
from engine.trials.latents import OPTIONS as LATENT_OPTIONS

MAX_CHARACTERS = 500_000


def command_line(name: str, work: Work) -> str:
    """The subcommand `name`, quoted for a POSIX shell."""
    paths, settings = _settings(name, work, "A command")
    arguments = [part for each in settings for part in each.arguments]
    return _short(shlex.join(["eigenlens", name, *paths, *arguments]))


def python_code(name: str, work: Work) -> str:
    """A script that calls the function `name`, and leaves what it returns in `result`."""
    paths, settings = _settings(name, work, "The code")
    keywords: dict[str, Any] = {}
    for each in settings:  # a turned table has names from before and after
        before = keywords.get(each.name)
        keywords[each.name] = before + each.value if before else each.value
    for idle in does_not_apply(name, keywords):
        del keywords[idle]
    lines = [_literal(paths if len(paths) > 1 else paths[0])]
    lines += [f"{key}={_literal(value)}" for key, value in keywords.items()]
    arguments = "".join(f"    {line},\n" for line in lines)
    return _short(f"import eigenlens\n\nresult = eigenlens.{name}(\n{arguments})\n")


def _literal(value: object) -> str:
    if not isinstance(value, list):
        plain = value.item() if isinstance(value, np.generic) else value
        return repr(plain if isinstance(plain, int | float) else str(plain))
    if isinstance(value[0], str):
        return repr(list(map(str, value)))
    runs = np.split(value, np.flatnonzero(np.diff(value) != 1) + 1)
    parts = (
        f"*range({run[0]}, {run[-1] + 1})" if len(run) > 4 else ", ".join(map(str, run))
        for run in runs
    )
    return f"[{', '.join(parts)}]"


def _settings(name: str, work: Work, subject: str) -> tuple[list[str], list[Setting]]:
    source = work.provenance
    if source is None or not source.files:
        raise InputError(f"{subject} needs a file, and this data has none. {_way_to_a_file(work)}")
    seed = [flag("seed", work.recipe.seed)] if work.recipe.seed else []
    settings = [*option_flags(source.given), *_OWN_FLAGS[name](work), *seed]
    return list(map(str, source.paths)), settings


def _short(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            "Too many rows or columns were picked by hand to list in a command. Save a project "
            "to keep them."
        )
    return text


def file_warning(work: Work) -> str:
    """Empty while the command names every file, each as it was when it was read."""
    files = [*(work.provenance.files if work.provenance else ()), *_sheet_files(work.dataset)]
    if changed := [each.path.name for each in files if not each.is_unchanged()]:
        return f"{listing(changed)} changed or moved after being read, so the numbers may differ."
    if len(_sheet_files(work.dataset)) < len(work.dataset.sheets):
        return "Some labels came from no file. To have them too, add --labels and a sheet's path."
    if work.projected and not work.projected.dataset.provenance:
        return f"To project {work.projected.dataset.name} too, add --project and its path."
    return ""


def _way_to_a_file(work: Work) -> str:
    if work.provenance and work.provenance.pasted is not None:
        return "Save the pasted cells as a CSV file, and open that."
    if work.dataset.signal:
        return "Choose Export > Original Recording in the ICA tab, and open that file."
    return "Open a file of your own, or save a project to keep this work."


def _reduce(work: Work) -> list[Setting]:
    recipe = work.recipe
    size = [flag("k", work.k or recipe.k)] if work.k or recipe.k else []
    if recipe.k is None and recipe.variance_target is not None:
        size = [flag("variance", recipe.variance_target)]
    other = work.projected.dataset.provenance if work.projected else None
    given, method = dict(recipe.options), METHODS[recipe.method]
    if method.supervised and not given.get(GROUPS.name):
        for likeliest in groupings(work.dataset, recipe.roles)[:1]:
            given[GROUPS.name] = work.dataset.columns[likeliest].name
    return [
        *_table(work),
        flag("method", recipe.method),
        *option_flags(given, method.options),
        *size,
        *_flips(work),
        *([flag("project", other.paths[0])] if other and other.files else []),
    ]


def _stability(work: Work) -> list[Setting]:
    if work.result and not work.result.nested:
        raise InputError("Stability is measured for PCA only. Choose PCA as the method.")
    perturbation, column = work.perturbation, work.trial_column
    how = []
    if perturbation.kind == "noise":
        how = [flag("noise", perturbation.size)]
    elif perturbation.kind == "rounding":
        how = [flag("round", perturbation.decimals)]
    elif column != own_trial_column(work.dataset):
        how = [flag("single_rows", True)]
        if column is not None:
            how = [flag("trials", work.dataset.columns[column].name)]
    size = [flag("k", min(work.k, MAX_AXES))] if work.k else []
    return [*_table(work), *size, *_flips(work), *how]


def _separate(work: Work) -> list[Setting]:
    roles = work.cleaning.roles if work.cleaning else work.recipe.roles
    return [
        *role_flags(changed_roles(work.dataset, roles), _names(work.dataset)),
        *option_flags(work.separation_options, SEPARATION_OPTIONS),
        *number_flags("remove", _ascending(work.muted)),
    ]


def _trajectories(work: Work) -> list[Setting]:
    trials, latents = work.dataset.trials, work.latents
    if not trials:
        raise InputError("This data has not been cut into trials.")
    owners = np.searchsorted(trials.starts, work.recipe.excluded, "right") - 1
    k = len(latents.explained_variance_ratio) if latents else work.latent_options.get("k")
    flags = [
        *_cleaning(work),
        *_binning(work.dataset),
        *_roles(work),
        *number_flags("exclude_trials", np.unique(trials.numbers[owners]), first=0),
        *option_flags(chosen_steps(work.recipe, with_impute=False)),
        *option_flags(work.latent_options, [each for each in LATENT_OPTIONS if each.name != "k"]),
        *([flag("k", k)] if k else []),
    ]
    if latents:
        # After a refit the window keeps the signs and the order that it had before.
        ranks = np.argsort(np.argsort(-latents.explained_variance_ratio, kind="stable"))
        if (ranks != np.arange(len(ranks))).any():
            flags.append(
                Setting("order", ranks.tolist(), ["--order", ",".join(map(str, ranks + 1))])
            )
        flags += number_flags("flip", latents.reversed_axes)
    return flags


def _table(work: Work) -> list[Setting]:
    recipe, dataset = work.recipe, work.dataset
    if work.provenance and len(work.provenance.files) > 1:
        raise InputError(
            "This command takes one file. Choose Export > Original Recording in the ICA tab to "
            "join the channels, and open that file."
        )
    return [
        *_cleaning(work),
        *([flag("as_trials", True)] if dataset.trials else []),
        *_binning(dataset),
        *_orientation(work),
        *_sheets(dataset),
        *_roles(work),
        *number_flags("exclude", recipe.excluded),
        *_preset(work),
        *option_flags(chosen_steps(recipe)),
    ]


def _sheets(dataset: Dataset) -> list[Setting]:
    paths = [str(each.path) for each in _sheet_files(dataset)]
    return [Setting("labels", [path], flag("labels", path).arguments) for path in paths]


def _sheet_files(dataset: Dataset) -> list[SourceFile]:
    return [file for each in dataset.sheets if each.provenance for file in each.provenance.files]


def _preset(work: Work) -> list[Setting]:
    """The steps are spelt out, so a preset need only be stopped from adding to them."""
    adds = work.holds_counts and PRESETS["counts"].keys() - chosen_steps(work.recipe).keys()
    return [flag("preset", "none")] if adds else []


def _orientation(work: Work) -> list[Setting]:
    if work.upright:
        return [flag("transpose", True)]
    # Judged anew, as work that was saved earlier holds no such check.
    if opens_turned(work.dataset) or opens_turned(find_orientation(work.dataset)):
        return [Setting("transpose", False, ["--no-transpose"])]
    return []


def _cleaning(work: Work) -> list[Setting]:
    if not (cleaning := work.cleaning):
        return []
    raw, given = cleaning.raw, cleaning.options
    changed = {
        FLAG_NAMES[each.name]: given[each.name]
        for each in SEPARATION_OPTIONS
        if given.get(each.name, each.default) != each.default
    }
    flags = [*number_flags("remove", _ascending(cleaning.removed)), *option_flags(changed)]
    # Unless told otherwise, the command separates the channels that its next step takes.
    cut = cut_from(work.dataset)
    taken = cut[1] if cut and not work.upright else (work.upright or work).recipe.roles
    if list(raw.measured_slots(taken)) != cleaning.separation.channels.slots:
        named = changed_roles(raw, cleaning.roles)
        if not any(named.values()):
            named = {"columns": list(cleaning.separation.channels.names)}
        flags += role_flags(named, _names(raw), SEPARATE)
    return flags


def _binning(dataset: Dataset) -> list[Setting]:
    if not dataset.trials:
        return []
    before = cut_from(dataset)
    picked = role_flags(changed_roles(*before), _names(before[0]), SOURCE) if before else []
    return [*picked, *option_flags(dataset.trials.options)]


def _roles(work: Work) -> list[Setting]:
    named = changed_roles(work.dataset, work.recipe.roles)
    if not work.upright:
        return role_flags(named, _names(work.dataset))
    own = _names(work.upright.dataset)
    if shared := [name for names in named.values() for name in names if name in own]:
        raise InputError(
            f"A command cannot tell the turned table's {listing(shared)} from the file's column "
            "of that name. Rename it in the file."
        )
    return role_flags(
        changed_roles(work.upright.dataset, work.upright.recipe.roles), own
    ) + role_flags(named, own)


def _flips(work: Work) -> list[Setting]:
    existing = range(work.result.n_components) if work.result else work.recipe.flipped
    return number_flags("flip", _ascending([at for at in work.recipe.flipped if at in existing]))


def _ascending(indices: Collection[int]) -> Ints:
    return np.array(sorted(indices), np.intp)


def _names(dataset: Dataset) -> set[str]:
    return {column.name for column in dataset.columns}


_OWN_FLAGS: dict[str, Callable[[Work], list[Setting]]] = {
    "reduce": _reduce,
    "stability": _stability,
    "separate": _separate,
    "trajectories": _trajectories,
}
