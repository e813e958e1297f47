"""The recorded channels, and what is left of them without the muted sources."""

from gui.plot.lane import NO_KEY, Lane
from gui.plot.lanes import LanesView, lane_form
from gui.separating import cleaned, heard_lanes, recorded
from gui.session import Session


class ChannelLanes(LanesView):
    title = "Channels"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(
            self._gather,
            lambda: (recorded(session), cleaned(session), heard_lanes(session), session.display),
        )

    def _gather(self) -> None:
        inputs, display = recorded(self.session), self.session.display
        if not inputs:
            self.set_lanes([])
            return
        (channels, before), after = inputs, cleaned(self.session) if display.hear_rest else None
        audible, form = channels.signal.audible, lane_form(self.session)
        source, channel = heard_lanes(self.session)
        detail = "cleaned" if form == "spectra" else "orange: before"
        lanes = [
            Lane(
                name,
                (after or before).traces[index],
                self.theme.muted if audible else self.theme.text,
                form,
                detail=detail if after else "",
                tip=name + "\nClick to hear this microphone" * audible,
                key=(NO_KEY if index != channel else "R" if after else "0") * audible,
                heard=audible and source is None and index == channel,
                before=before.traces[index] if after else None,
            )
            for index, name in enumerate(channels.names)
        ]
        self.set_lanes(lanes, "No column is a measurement.")

    def chosen(self, lane: int, on_mute: bool) -> None:
        self.session.show(heard_source=None, heard_channel=lane)
