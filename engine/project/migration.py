"""Projects of format 1 as the plain records of format 2. No class of the program is involved.

Format 1 was a list of objects, each referring to earlier ones, under the names that the code then
gave to its classes and fields. The last was the project. This file describes the past: it follows
changes to the schema's keys, and never renamings in the code.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from engine.core.arrays import Numbers
from engine.project.codec import KIND, Record, map_record

_DISPLAY_OF = {
    "explore": "components three-d colour-by clusters hidden ellipses arrows names density "
    "correlation image-shape",
    "separate": "span-s loop-s lane-form heard-source heard-channel hear-rest pair unmixing "
    "frequency-hz",
    "stability": "probed-axis",
}
_CONTROLS = {
    "selected rows only": "explore.selected-rows-only",
    "loading bars form": "explore.loadings-form",
    "outliers form": "explore.outliers-form",
    "outliers camera": "explore.outliers-camera",
    "projection camera": "explore.camera",
    "angles form": "stability.angles-form",
    "eigenvalue intervals form": "stability.intervals-form",
    "perturbed axes camera": "stability.camera",
    "rebuilt form": "reconstruct.form",
    "reconstruct page": "reconstruct.details",
    "ica page": "separate.page",
    "trial speed": "trajectories.speed",
    "trial loop": "trajectories.loop",
    "live trajectory camera": "live.camera",
    **{f"comparison {pane} camera": f"compare.camera-{pane}" for pane in range(1, 5)},
}


def from_format_1(lines: Iterable[Record], array: Callable[[int], Numbers]) -> Record:
    records: list[Any] = []
    tags: dict[str, Callable[[Any], Any]] = {
        "ref": records.__getitem__,
        "enum": lambda pair: pair[1],
        "float": lambda text: {KIND: "float", "text": text},
        "path": str,
        "bytes": lambda text: np.frombuffer(bytes.fromhex(text), np.uint8),
        "slice": lambda ends: ends[:2],
        "map": lambda pairs: map_record(plain(pairs)),
        "list": lambda items: plain(items),
        "frozenset": lambda items: plain(items),
    }

    def plain(node: Any) -> Any:
        if isinstance(node, dict):
            ((tag, content),) = node.items()
            return tags[tag](content)
        return [plain(each) for each in node] if isinstance(node, list) else node

    for line in lines:
        if "array" in line:
            records.append(array(line["array"]))
        elif "link" in line:
            records.append({KIND: "link", **line["link"]})
        else:
            kind = _dashed(line["type"])
            parts = {_dashed(name): plain(node) for name, node in line["fields"].items()}
            records.append({KIND: kind, **_renewed(kind, parts)})
    return _project(records[-1])


def _renewed(kind: str, parts: Record) -> Record:
    if kind == "recipe":  # before there was a limit, every column was kept
        parts["steps"] = {"gaps": parts.pop("gaps"), "max_gaps": parts.pop("max-gaps", 100)}
    if kind == "components":
        parts.pop("loaded", None)
        for key in {"figures", "per-column"} & parts.keys():  # they were known by their captions
            parts[key] = {
                "_".join(re.findall("[a-z0-9]+", caption.lower())): value
                for caption, value in parts[key].items()
            }
    if "notes" in parts:
        parts["notes"] = [_note(text) for text in parts["notes"]]
    return parts


def _note(text: str) -> Record | str:
    """What a note was about was told from its wording."""
    if text.startswith(("Left out ", "Kept ", "Filled ")):
        told = text.replace("that you excluded", "excluded by hand")
        about, methods = "change", f"Eigenlens {told[0].lower()}{told[1:]}"
    elif sheet := re.match("Read the sheet (“.*?”)\\. ", text):
        about, methods = "reading", f"They came from its sheet {sheet[1]}."
    elif "with text in place of a number" in text:
        about = "reading"
        methods = re.sub(" counts? as missing: ", " counted as missing: ", text, count=1)
    elif "unrolled" in text:
        about, methods = "unrolling", text
    elif "simulated" in text:
        about, methods = "simulation", text
    else:
        return text
    return {KIND: "note", "text": text, "about": about, "methods": methods}


def _dashed(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])|_", "-", name).lower()


def _project(old: Record) -> Record:
    display, setup = old["display"], _setup(old["document"])
    setup["decisions"]["stability"] = {
        "perturbation": display["perturbation"],
        "trial-column": display["trials"],
        "asked": old.get("probed", False),
    }
    results = {
        "reduce": old["result"],
        "compare": old.get("compared", []),
        "separate": old["separation"],
        "trajectories": old["latents"],
        "dimension": old["dimension"],
    }
    return {**setup, KIND: "project", "results": results, "views": _views(old)}


def _setup(old: Record) -> Record:
    return {
        KIND: "setup",
        "data": {
            "dataset": old["dataset"],
            "before-transposing": old["upright"] and _setup(old["upright"]),
            "new-rows": old["new-rows"],
        },
        "decisions": {
            "reduce": old["recipe"],
            "compare": old.get("compared", []),
            "separate": {
                "options": old["separation-options"],
                "asked": old["separate"],
                "removed": old["muted"],
            },
            "trajectories": {"options": old["latent-options"]},
        },
    }


def _views(old: Record) -> Record:
    """Controls were known, and their choices kept, by their captions."""
    display = old["display"]
    views = {"selected": old["selected"], "playhead-s": old["playhead-s"]}
    for tab, keys in _DISPLAY_OF.items():
        views |= {f"{tab}.{key}": display[key] for key in keys.split() if key in display}
    for tab in ("trajectories", "reconstruct"):
        views |= {f"{tab}.{_dashed(key)}": at for key, at in display[tab].items() if key != KIND}
    for name, value in old["views"].items():
        if isinstance(value, str):
            value = (
                "separate" if value == "ICA" else "-".join(re.findall("[a-z0-9.]+", value.lower()))
            )
        views[_CONTROLS.get(name, name.replace(" ", "."))] = value
    return views
