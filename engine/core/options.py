"""A method's options, declared as data so that the form and the flags follow from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

from engine.core.errors import InputError
from engine.core.wording import listing

Value = int | float | str | None
Options = Mapping[str, Value]
NO_OPTIONS: Options = MappingProxyType({})


@dataclass(frozen=True)
class Option:
    """One of `choices` (value to caption), or else a number from `least` to `most`.

    The number is whole unless it has `decimals`, and with `slider` it can be dragged.
    With `free_text` and no choices it is any text, for a flag whose choices depend on the file.
    A default of None means that the method decides. The flag is `--name`, with dashes.
    """

    name: str
    title: str
    meaning: str
    default: Value = None
    choices: Mapping[int | str, str] | None = None
    least: float = 1
    most: float = 1_000_000
    free_text: bool = False
    decimals: int = 0
    slider: bool = False


def settle_options(declared: Sequence[Option], given: Options) -> Options:
    """A checked value for every declared option; others in `given` are passed over."""
    settled = {}
    for option in declared:
        value = settled[option.name] = given.get(option.name, option.default)
        if value == option.default:
            continue
        if option.choices is not None and value not in option.choices:
            raise InputError(f"{option.title} can be {listing(list(option.choices))}, not {value}.")
        is_number = isinstance(value, int) or (isinstance(value, float) and option.decimals > 0)
        in_range = is_number and option.least <= float(value or 0) <= option.most
        if option.choices is None and not in_range and not option.free_text:
            raise InputError(
                f"{option.title} must be from {option.least:,} to {option.most:,}, not {value}."
            )
    return settled


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")
