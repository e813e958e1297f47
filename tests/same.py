"""Deep equality of frozen objects, down to the bits of their arrays."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass

import numpy as np


def assert_same(found, wanted, but=("backing", "change"), place=""):
    if is_dataclass(wanted):
        assert type(found) is type(wanted), place
        for name in (each.name for each in fields(wanted)):
            if name not in but and not name.startswith("_"):
                assert_same(getattr(found, name), getattr(wanted, name), but, f"{place}.{name}")
    elif isinstance(wanted, np.ndarray):
        assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype), place
        assert found.tobytes() == wanted.tobytes(), place
    elif isinstance(wanted, Mapping):
        assert_same(list(found.items()), list(wanted.items()), but, place)
    elif isinstance(wanted, tuple | list):
        # A project has one kind of sequence, so a field that takes either comes back a tuple.
        assert type(found) in (tuple, type(wanted)) and len(found) == len(wanted), place
        for each, other in zip(found, wanted, strict=True):
            assert_same(each, other, but, place)
    elif isinstance(wanted, frozenset):
        assert_same(sorted(found, key=repr), sorted(wanted, key=repr), but, place)
    else:
        assert found == wanted or (found != found and wanted != wanted), place
