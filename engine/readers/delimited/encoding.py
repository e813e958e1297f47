"""Which codec a text is in, and how its names would read in the others."""

import codecs
import encodings
import pkgutil
import re
from collections.abc import Iterable
from contextlib import suppress

from charset_normalizer import from_bytes
from charset_normalizer.md import mess_ratio

from engine.core.errors import InputError
from engine.core.notes import Note
from engine.data.checks import Check
from engine.readers.choices import ENCODING

# The usual codecs, commonest first, by Python's names: each one's caption and script.
COMMON = {
    "utf-8": ("UTF-8", "Unicode"),
    "cp1252": ("Windows-1252", "Western European"),
    "gbk": ("GBK", "Simplified Chinese"),
    "cp1251": ("Windows-1251", "Cyrillic"),
    "cp932": ("Shift JIS", "Japanese"),
    "cp949": ("CP949", "Korean"),
    "cp1250": ("Windows-1250", "Central European"),
    "cp950": ("Big5", "Traditional Chinese"),
    "cp1254": ("Windows-1254", "Turkish"),
    "cp1253": ("Windows-1253", "Greek"),
    "cp1256": ("Windows-1256", "Arabic"),
    "cp1255": ("Windows-1255", "Hebrew"),
    "cp1257": ("Windows-1257", "Baltic"),
    "cp874": ("Windows-874", "Thai"),
    "koi8-r": ("KOI8-R", "Cyrillic"),
    "mac-roman": ("Mac Roman", "Western European"),
    "utf-16": ("UTF-16", "Unicode"),
}
# Given all its codecs, the library finds a rare one that suits any short header.
_GUESSED = ["ascii", "utf_8", "utf_16", "cp1252", "gbk", "cp1251", "cp932", "cp949", "cp950"]
_NOT_FOR_FILES = {"charmap", "idna", "punycode", "raw_unicode_escape", "unicode_escape"}
_UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_PLAIN_WORD = b" name "
_UNKNOWN = "\ufffd"
_SHOWN_BYTES = 400
_SHOWN_CHARACTERS = 40
_READINGS_IN_A_CHECK = 3


def codec_name(name: str) -> str:
    """Python's own name for a text codec."""
    try:
        "a".encode(name)  # refuses codecs that are not for text, such as base64
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise InputError(
            f"there is no text encoding called “{name}”. Use one of Python's names, "
            "such as utf-8, cp1252, cp1251, gbk or shift_jis."
        ) from None


def codec_caption(codec: str) -> str:
    return COMMON[codec][0] if codec in COMMON else codec


def likely_encoding(sample: bytes) -> str | None:
    """charset-normalizer's guess; None if it sees no text."""
    match = from_bytes(_as_prose(sample), threshold=1, cp_isolation=_GUESSED).best()
    if match is None:
        return None
    return codec_name("utf-8" if match.encoding == "ascii" else match.encoding)


def _as_prose(sample: bytes) -> bytes:
    """The words that are not ASCII, set among plain ones.

    The library is made for prose: it takes a bare table for noise, and "δ13C" for Korean.
    Digits and separators are below "@", so they are never the second half of a character.
    """
    if sample.startswith(_UTF_16_MARKS):
        return sample
    words = [word for word in dict.fromkeys(re.split(rb"[\0-?]+", sample)) if not word.isascii()]
    return (_PLAIN_WORD * 2).join(words) + _PLAIN_WORD * 32


def specimen(sample: bytes, header_row: int = 0) -> bytes:
    """The cells that depend on the codec: of the header, or else of the first line with any."""
    if b"\0" in sample[:_SHOWN_BYTES]:  # UTF-16 or UTF-32, which cannot be split as bytes
        return sample[:_SHOWN_BYTES]
    lines = sample.splitlines() or [b""]
    lines = [*lines[header_row - 1 : header_row], *lines]
    line = next((each for each in lines if not each.isascii()), lines[0])
    cells = [cell.strip(b' "') for cell in re.split(rb"[,;\t]", line)]
    return b", ".join([cell for cell in cells if not cell.isascii()] or cells)[:_SHOWN_BYTES]


def all_codecs() -> list[str]:
    """Every text codec of this Python, the usual ones first."""
    names = set()
    for module in pkgutil.iter_modules(encodings.__path__):
        if module.name not in _NOT_FOR_FILES:
            with suppress(InputError):
                names.add(codec_name(module.name))
    return [*COMMON, *sorted(names - COMMON.keys())]


def readings(names: bytes, used: str | None, among: Iterable[str]) -> dict[str, str]:
    """How `names` read in each codec, for a person to choose from; empty where they cannot.

    `used` comes first, then the others by how likely they look, and repeats after those.
    """
    texts = {codec: _reading(names, codec) for codec in ([used] if used else []) + list(among)}
    first = {text: codec for codec, text in reversed(texts.items())}

    def rank(codec: str) -> tuple[bool, bool, bool, bool, float]:
        text = texts[codec]
        mess = 0 if codec == "utf-8" else mess_ratio(text, 10)  # seldom valid by chance
        mess += text.count(_UNKNOWN)
        return codec != used, not text, first[text] != codec, codec not in COMMON, mess

    return {codec: _shortened(texts[codec]) for codec in sorted(texts, key=rank)}


def _reading(names: bytes, codec: str) -> str:
    try:
        text = codecs.getincrementaldecoder(codec)().decode(names, len(names) < _SHOWN_BYTES)
    except UnicodeError:
        return ""
    line = re.split(r"[\r\n]", text.removeprefix("\ufeff"))[0]
    return "".join(each if each.isprintable() else _UNKNOWN for each in " ".join(line.split()))


def _shortened(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"


def guess_checks(names: bytes, guess: str) -> tuple[Check, ...]:
    """No detector can be sure from a few names, so a guess that is not Unicode shows them."""
    if guess.startswith("utf"):
        return ()
    (_, as_read), *rest = readings(names, guess, COMMON).items()
    others = [(codec, text) for codec, text in rest if text and text != as_read]
    others = others[:_READINGS_IN_A_CHECK]
    caption, script = COMMON[guess]
    text = f"The text was read as {script} ({caption}), which gives “{as_read}”"
    text += "".join(f"; {codec} gives “{other}”" for codec, other in others) + "."
    change = {ENCODING.name: others[0][0] if others else guess}
    told = Note(text, methods=f"The text was read as {caption}.")
    return (Check(ENCODING.name, told, True, "Choose the encoding…", change),)
