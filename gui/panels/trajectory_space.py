"""The trajectories with their controls: axes, colour, what is drawn, playing and exports."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QCheckBox

from engine.errors import InputError
from engine.writers.film import check_mp4
from engine.writers.latents import write_latents
from gui.document import swapped_in
from gui.files import ask_to_write
from gui.film import film_trajectories
from gui.follow import Follower
from gui.panels.export_button import export_button
from gui.panels.trial_player import TrialPlayer
from gui.session import Session
from gui.trajectories import change_look, fitting_latents
from gui.views.trajectory_space import TrajectorySpace
from gui.widgets import STRETCH, Card, Picker, Segmented, row, tool


class TrajectoryPanel(Card):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        view = self.view = TrajectorySpace(session)
        view.setStatusTip(
            "Click a trial; drag to orbit or pan, scroll to zoom, Shift-drag to select"
        )
        self.player = TrialPlayer(session)
        self.space = Segmented({False: "2D", True: "3D"})
        self.space.chosen.connect(lambda three_d: change_look(session, three_d=three_d))
        self.pickers = [
            Picker(f"Latent on the {name} axis", 4, partial(self._pick, axis))
            for axis, name in enumerate("XYZ")
        ]
        self.colour = Segmented({False: "Condition", True: "Epoch"})
        self.colour.setToolTip("What the colours stand for")
        self.colour.chosen.connect(lambda by_epoch: change_look(session, by_epoch=by_epoch))
        self.trials, self.means = QCheckBox("Trials"), QCheckBox("Means")
        self.trials.clicked.connect(lambda shown: change_look(session, trials=shown))
        self.means.clicked.connect(lambda shown: change_look(session, means=shown))
        self.spin = tool(
            session,
            "spin",
            "Rotate by itself, in 3D",
            lambda: view.set_spinning(self.spin.isChecked()),
        )
        self.spin.setCheckable(True)
        reset = tool(session, "fit", "Reset the view (or double-click)", view.reset_view)
        self.export = export_button(session, lambda: view)
        self.export.setToolTip("Export a figure, a film or the latents")
        menu = self.export.menu()
        menu.addSeparator()
        self.export_gif = menu.addAction("Film as GIF…", partial(self._export_film, "gif"))
        self.export_mp4 = menu.addAction("Film as MP4…", partial(self._export_film, "mp4"))
        self.export_latents = menu.addAction("Latents as CSV…", self._export_latents)
        bottom = row(self.player, 8, self.trials, self.means, 4)
        bottom.setStretchFactor(self.player, 1)
        self.stack(
            row(self.space, *self.pickers, STRETCH, self.colour, reset, self.spin, self.export),
            view,
            bottom,
        )
        Follower(
            self,
            session,
            self._update,
            lambda: (fitting_latents(session).state, session.display.trajectories),
        )

    def _update(self) -> None:
        latest, look = fitting_latents(self._session), self._session.display.trajectories
        names = latest.value.names if latest.value else ()
        shown = look.components_of(len(names))[: 3 if look.three_d else 2]
        self.space.buttons[True].setEnabled(len(names) > 2)
        self.space.set_value(len(shown) == 3 or not names)
        for axis, picker in enumerate(self.pickers):
            picker.setVisible(axis < len(shown))
            picker.set_items(names)
            picker.setCurrentIndex(shown[axis] if axis < len(shown) else 0)
        self.colour.set_value(look.by_epoch)
        self.trials.setChecked(look.trials)
        self.means.setChecked(look.means)
        self.export.setEnabled(latest.ready is not None)

    def _pick(self, axis: int, latent: int) -> None:
        current = self._session.display.trajectories.components_of(self.pickers[axis].count())
        change_look(self._session, components=swapped_in(current, axis, latent))

    def _export_latents(self) -> None:
        if latents := fitting_latents(self._session).ready:
            ask_to_write(self._session, self, "latents", "csv", partial(write_latents, latents))

    def _export_film(self, suffix: str) -> None:
        try:
            if suffix == "mp4":
                check_mp4()
        except InputError as error:
            self._session.report(error)
            return
        if scene := self.view.picture:
            camera = replace(self.view.camera, lift=float(self.space.value))
            write = partial(film_trajectories, scene, camera, self.player.speed, self.view.spinning)
            ask_to_write(self._session, self, "trajectories", suffix, write)
