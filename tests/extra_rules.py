"""Reading rules that only the tests have, and a table for them."""

from dataclasses import replace
from functools import partial
from importlib import import_module

import numpy as np

from engine.core.options import Option
from engine.data.checks import Check

interpret = import_module("engine.readers.interpret")  # the package has a function of this name


def _code_as_gap(code, dataset, choices, progress):
    name, found = f"code_{code}", dataset.values == code
    if choices[name] == "keep" or not found.any():
        return dataset
    check = Check(f"code-{code}", f"{code} was taken for a gap.", True, "Keep", {name: "keep"})
    values = np.where(found, np.nan, dataset.values)
    return replace(dataset, values=values, checks=(*dataset.checks, check))


def add_rules(monkeypatch, codes=(77,)):
    """Before the real rules, one for each code, which makes it a gap."""
    rules = [
        interpret.Rule(
            (Option(f"code_{code}", "Code", "What it means.", choices={"keep": "A number"}),),
            partial(_code_as_gap, code),
            {f"code_{code}": "keep"},
        )
        for code in codes
    ]
    own = [each for each in interpret.RULES if getattr(each.apply, "func", 0) is not _code_as_gap]
    monkeypatch.setattr(interpret, "RULES", (*rules, *own))


def table_text(code=None, far_row=None):
    values = np.random.default_rng(0).normal(size=(30, 4)).round(3)
    if code:
        values[2, 0] = code
    if far_row is not None:
        values[far_row] = 40, 35, -45, 50
    rows = [f"s{at},{','.join(map(str, row))}" for at, row in enumerate(values)]
    return "\n".join(["name,a,b,c,d", *rows])
