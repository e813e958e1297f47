"""Notes that the program has to tell apart. Any other note is a plain string."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Self


class About(StrEnum):
    READING = "reading"  # how the file was understood
    SIMULATION = "simulation"  # that the data are not real
    CHANGE = "change"  # what was left out, filled or transformed
    UNROLLING = "unrolling"  # that an array's slices became rows
    TOO_FEW = "too-few"  # that more components must be computed


class Note(str):
    """Text for the user, with what it is `about` and its sentence in a `methods` paragraph."""

    about: About
    methods: str

    def __new__(cls, text: str, about: About = About.CHANGE, methods: str = "") -> Self:
        note = super().__new__(cls, text)
        note.about, note.methods = about, methods or text
        return note


def did(text: str, impersonal: str = "") -> Note:
    """A change, as in 'Left out 2 rows.' Give it `impersonal` too if it speaks to the user."""
    told = impersonal or text
    return Note(text, About.CHANGE, f"Eigenlens {told[0].lower()}{told[1:]}")


def is_about(note: str, about: About) -> bool:
    return isinstance(note, Note) and note.about == about


def for_methods(notes: Iterable[str], about: About = About.CHANGE) -> list[str]:
    return [note.methods for note in notes if isinstance(note, Note) and note.about == about]
