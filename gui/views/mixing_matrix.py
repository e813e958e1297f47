"""The mixing or the unmixing matrix that was found."""

import numpy as np

from engine.audio.rooms import RoomUnmixing
from gui.plot.heat_map import Cells, HeatMap
from gui.separating import separation_of
from gui.session import Session


class MixingMatrix(HeatMap):
    title = "Mixing matrix"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(
            self._gather,
            lambda: (
                separation_of(session),
                session.display.unmixing,
                session.display.frequency_hz,
            ),
        )

    def _gather(self) -> None:
        separation, display = separation_of(self.session), self.session.display
        self.title = "Unmixing matrix" if display.unmixing else "Mixing matrix"
        if not separation:
            self.set_cells(None, "Press Separate to find the matrices.")
            return
        model, names = separation.model, [separation.channels.names, separation.names]
        matrix = model.unmixing if display.unmixing else model.mixing
        caption = (
            "Each row is the blend of channels that makes a source."
            if display.unmixing
            else "Each column is how strongly the channels pick up a source."
        )
        if isinstance(model, RoomUnmixing):
            nearest = int(np.abs(model.frequencies_hz - display.frequency_hz).argmin())
            matrix = np.abs(matrix[nearest])
            hertz = model.frequencies_hz[nearest]
            caption += f" In a room it differs by frequency; these are sizes at {hertz:,.0f} Hz."
        rows, columns = names[::-1] if display.unmixing else names
        reach, signed = float(np.abs(matrix).max()) or 1.0, not isinstance(model, RoomUnmixing)
        self.set_cells(Cells(matrix, rows, columns, reach, caption, signed=signed))
