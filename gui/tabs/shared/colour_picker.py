"""The drop-down that says what the rows are coloured by."""

from engine.data.dataset import Role
from gui.model.colouring import ColourChoice
from gui.model.follow import Follower
from gui.model.session import Session
from gui.widgets.controls import Picker

LABEL = Role.LABEL  # looked up once, as there may be 100,000 columns


class ColourPicker(Picker):
    def __init__(self, session: Session) -> None:
        super().__init__("Colour by", 9, self._pick)
        self._session = session
        self._choices: list[ColourChoice] = []
        Follower(
            self,
            session,
            self._list,
            lambda: (
                session.dataset,
                session.recipe and session.recipe.roles,
                session.display.clusters,
            ),
        )
        Follower(self, session, self._update)

    def _list(self) -> None:
        session = self._session
        dataset, recipe, clusters = session.dataset, session.recipe, session.display.clusters
        if dataset and recipe:
            unlabelled = [role is not LABEL for role in recipe.roles]
            labels_first = sorted(range(len(unlabelled)), key=unlabelled.__getitem__)
            names: dict[ColourChoice, str] = {None: "None"}
            names |= {"clusters": clusters.name} if clusters else {}
            names |= {each: dataset.columns[each].name for each in labels_first}
            self._choices = list(names)
            self.set_items(list(names.values()))

    def _update(self) -> None:
        if colouring := self._session.colouring:
            chosen = self._session.display.colour_by
            shown = colouring.column if chosen == "auto" else chosen
            self.setCurrentIndex(self._choices.index(shown) if shown in self._choices else 0)

    def _pick(self, index: int) -> None:
        self._session.show(colour_by=self._choices[index], hidden=frozenset())
