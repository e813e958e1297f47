"""Refusing at once the work that would not fit in memory."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from engine.core.errors import InputError

_ALWAYS_FITS_BYTES = 32 << 20
_ROOT = Path("/")
# For control groups of version 2 and 1: the folder, the limit, the use, and the cache within it.
_GROUP_FILES = {
    "": ("", "memory.max", "memory.current", ""),
    "memory": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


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
    """What the system can give without swapping, or killing us at the limit of a container."""
    import psutil

    return min([int(psutil.virtual_memory().available), *_room_in_groups()])


def _room_in_groups() -> Iterator[int]:
    """What each Linux control group around this process has left. Cached files give way."""
    try:
        lines = (_ROOT / "proc/self/cgroup").read_text(errors="replace").splitlines()
    except OSError:
        return
    for _, controllers, place in (line.split(":", 2) for line in lines):
        for name in _GROUP_FILES.keys() & set(controllers.split(",")):
            mount, limit, use, prefix = _GROUP_FILES[name]
            own = PurePosixPath(place.lstrip("/"))
            for group in (own, *own.parents):
                folder = _ROOT / "sys/fs/cgroup" / mount / group
                with suppress(OSError, ValueError):  # hidden from us, or a limit of "max"
                    room = int((folder / limit).read_text()) - int((folder / use).read_text())
                    words = (folder / "memory.stat").read_text().split()
                    stats = dict(zip(words[::2], words[1::2], strict=True))
                    cached = (stats.get(f"{prefix}{age}_file", 0) for age in ("active", "inactive"))
                    yield max(room + sum(map(int, cached)), 0)


def size_text(n_bytes: int) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:,.0f} MB"
