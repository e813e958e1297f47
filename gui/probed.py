"""Whether the Stability tab has run, for a report or a project, which must not start it."""

from collections.abc import Iterator
from contextlib import contextmanager

from engine.stability import Stability
from gui.analyses import probing
from gui.session import Session


@contextmanager
def nothing_slow(session: Session) -> Iterator[None]:
    before, session.derived.quick_only = session.derived.quick_only, True
    try:
        yield
    finally:
        session.derived.quick_only = before


def stability_at_hand(session: Session) -> Stability | None:
    with nothing_slow(session):
        probe = probing(session).ready if session.result and session.result.nested else None
    return probe.stability if probe else None


def probe_again(session: Session) -> None:
    """See the replicates through, whichever tab is in sight, unless the settings change first."""
    document = session.document

    def advance() -> None:
        waiting = session.document is document and (
            session.jobs.running("fit") or probing(session).pending
        )
        if not waiting:
            session.changed.disconnect(advance)

    session.changed.connect(advance)
    advance()
