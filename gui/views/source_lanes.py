"""The separated sources, each of which can be heard or muted."""

import numpy as np

from engine.audio.separation import Separation
from engine.words import listing, percent
from gui.derive import CANCELLED
from gui.plot.lane import NO_KEY, Lane
from gui.plot.lanes import LanesView, is_audible, lane_form
from gui.separating import muted_sources, separating, toggle_mute
from gui.session import Session

LISTEN = "Then Space plays, and the number keys switch between them."
CLEAN = "Then remove those that you do not want, such as blinks."


class SourceLanes(LanesView):
    title = "Sources"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(
            self._gather,
            lambda: (separating(session).state, muted_sources(session), session.display),
        )

    def _gather(self) -> None:
        latest = separating(self.session)
        if not latest.ready:
            next_step = LISTEN if is_audible(self.session) else CLEAN
            advice = f"Press Separate to find the sources.\n{next_step}"
            problem = f"{CANCELLED} {advice}" if latest.problem == CANCELLED else latest.problem
            self.set_lanes([], problem or ("Separating…" if latest.pending else advice))
            return
        separation, found = latest.ready
        audible, muted = separation.channels.signal.audible, muted_sources(self.session)
        lanes = [
            Lane(
                name,
                found.traces[index],
                self.theme.group(index),
                lane_form(self.session),
                detail=percent(float(separation.model.shares[index])),
                tip=_describe(separation, index),
                key=(str(index + 1) if index < 9 else NO_KEY) * audible,
                heard=audible and index == self.session.display.heard_source,
                mute=(("Mute", "Unmute") if audible else ("Remove", "Restore"))[index in muted],
                muted=index in muted,
            )
            for index, name in enumerate(separation.names)
        ]
        self.set_lanes(lanes)

    def chosen(self, lane: int, on_mute: bool) -> None:
        if on_mute:
            toggle_mute(self.session, lane)
        else:
            self.session.show(heard_source=lane)


def _describe(separation: Separation, index: int) -> str:
    model, names = separation.model, separation.channels.names
    lines = [f"{separation.names[index]}: {percent(float(model.shares[index]))} of the power"]
    if model.mixing.ndim == 2:
        strongest = np.argsort(-np.abs(model.mixing[:, index]))[: min(3, len(names) - 1)]
        lines.append(f"Strongest on {listing([names[each] for each in strongest])}")
    lines += [f"Matches {each.name}" for each in separation.scores if each.estimate == index]
    return "\n".join(lines)
