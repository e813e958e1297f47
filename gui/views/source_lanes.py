"""The separated sources, each of which can be heard or muted."""

import numpy as np

from engine.audio.separation import Separation
from engine.words import listing, percent
from gui.plot.lane import Lane
from gui.plot.lanes import LanesView, lane_form
from gui.separating import muted_sources, separating, toggle_mute
from gui.session import Session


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
            waiting = "Separating…" if latest.pending else "Press Separate to find the sources."
            self.set_lanes([], latest.problem or waiting)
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
                key=(str(index + 1) if index < 9 else " ") * audible,
                heard=audible and index == self.session.display.heard_source,
                mute="Mute" if audible else "Remove",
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
