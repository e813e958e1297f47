"""The recorded channels, and what is left of them without the muted sources."""

from gui.plot.lane import Lane
from gui.plot.lanes import LanesView, lane_form
from gui.separating import cleaned, recorded
from gui.session import Session


class ChannelLanes(LanesView):
    title = "Channels"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(self._gather, lambda: (recorded(session), cleaned(session), session.display))

    def _gather(self) -> None:
        inputs, display = recorded(self.session), self.session.display
        if not inputs:
            self.set_lanes([])
            return
        (channels, before), after = inputs, cleaned(self.session) if display.hear_rest else None
        audible = channels.signal.audible
        lanes = [
            Lane(
                name,
                (after or before).traces[index],
                self.theme.muted if audible else self.theme.text,
                lane_form(self.session),
                detail="cleaned" if after else "",
                tip=name + "\nClick to hear this microphone" * audible,
                key=("R" if after else "0") * audible,
                heard=audible and display.heard_source is None and index == display.heard_channel,
                before=before.traces[index] if after else None,
            )
            for index, name in enumerate(channels.names)
        ]
        self.set_lanes(lanes, "No column is a measurement.")

    def chosen(self, lane: int, on_mute: bool) -> None:
        self.session.show(heard_source=None, heard_channel=lane)
