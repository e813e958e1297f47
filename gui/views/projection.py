"""The rows as points on the two or three components that the user picked."""

from functools import partial

from gui.analyses import projected_rows
from gui.plot.cloud import Cloud, gather
from gui.plot.scores_view import ScoresView


class ProjectionView(ScoresView):
    title, camera_id = "Projection", "explore.camera"

    @property
    def shown(self) -> tuple[int, ...]:
        return self.session.shown_components

    def latest(self) -> Cloud | None:
        session, display = self.session, self.session.display
        result, colouring = session.result, session.colouring
        if not (result and colouring):
            return None
        if max(session.components) >= result.scores.shape[1]:
            return self.cloud
        key = (
            result,
            session.components,
            colouring,
            display.hidden,
            display.ellipses,
            projected_rows(session),
        )
        work = partial(gather, *key)
        return session.derive("cloud", key, lambda _: work()).value
