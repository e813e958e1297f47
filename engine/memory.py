"""Refusing at once the work that would not fit in memory."""

from engine.errors import InputError

_ALWAYS_FITS_BYTES = 32 << 20


def fits_in_memory(n_bytes: int) -> bool:
    return n_bytes <= _ALWAYS_FITS_BYTES or n_bytes <= free_bytes()


def require_memory(
    n_bytes: int, what: str, advice: str = "", of: tuple[int, str] = (0, "")
) -> None:
    """Call before a step that holds `n_bytes` at once. `what` is the subject of a sentence.

    If the need grows with a number, give it as `of`, such as (n_rows, "rows"), and the message
    says how many would fit.
    """
    if fits_in_memory(n_bytes):
        return
    free, (number, things) = free_bytes(), of
    sentences = [f"{what} needs {size_text(n_bytes)} of memory, and {size_text(free)} is free."]
    if fitting := number * free // n_bytes:
        rounded = fitting - fitting % 10 ** max(len(str(fitting)) - 2, 0)
        sentences.append(f"About {rounded:,} of the {number:,} {things} would fit.")
    raise InputError(" ".join(filter(None, [*sentences, advice])))


def free_bytes() -> int:
    """What the system can give without swapping."""
    import psutil

    return int(psutil.virtual_memory().available)


def size_text(n_bytes: int) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:,.0f} MB"
