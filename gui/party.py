"""The cocktail party behind the open recording, if it is one."""

from collections.abc import Callable
from functools import partial

from engine.audio.party import Party
from engine.progress import Progress
from engine.samples import stage_party
from gui.session import Session


def party_of(session: Session) -> Party | None:
    signal = session.dataset.signal if session.dataset else None
    return signal.header if signal and isinstance(signal.header, Party) else None


def is_mixing(session: Session) -> bool:
    """Meanwhile the controls show what was asked for; afterwards, what there is."""
    return session.jobs.running("load")


def change_party(session: Session, party: Party | Callable[[Progress], Party]) -> None:
    """Mix it anew. If the last one was separated, so is this one."""
    plan = party if callable(party) else lambda _: party
    session.remake("Change Party", partial(stage_party, plan))
