"""Pieces of the sentences in notes and messages."""

from collections.abc import Sequence

from engine.core.arrays import Numbers


def count(number: int, noun: str, plural: str = "") -> str:
    """'1 row', '1,200 rows'."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Sequence[object] | Numbers, most: int = 6) -> str:
    """'a, b and c', or 'a, b and 12 more' past `most` items."""
    shown = [str(item) for item in items[:most]]
    if len(items) > most:
        shown.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def duration(seconds: float) -> str:
    return f"{max(1000 * seconds, 1):.0f} ms" if seconds < 0.9995 else f"{seconds:,.1f} s"


def percent(fraction: float) -> str:
    """'36.2 %'. A share that is not nothing, or not everything, never reads as if it were."""
    if 0 < fraction < 0.0005:
        return "< 0.1 %"
    if 0.9995 <= fraction < 1 - 1e-12:
        return "> 99.9 %"
    return f"{100 * fraction:.1f} %"


def number(value: float, digits: int = 3) -> str:
    """`value` to `digits` significant digits, with a true minus sign and no needless exponent."""
    rounded = float(f"{value:.{digits}g}") + 0.0
    if 1e-4 <= abs(rounded) < 1e6 or not rounded:
        return f"{rounded:.12g}".replace("-", "−")
    mantissa, _, exponent = f"{rounded:.{digits}e}".partition("e")
    return f"{mantissa.rstrip('0').rstrip('.')}e{int(exponent or 0)}".replace("-", "−")
