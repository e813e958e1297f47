"""The groups of axes, in plain words."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from engine.core.wording import listing

Group = tuple[int, ...]
Groups = tuple[Group, ...]

MAX_GROUPS_NAMED = 3


@dataclass(frozen=True)
class Verdict:
    """If `open_ended`, the last group has no firm end. If `exhaustive`, no axis lies beyond it.

    A `doubt` is the reason why nothing can be claimed, and is said in place of any claim.
    """

    groups: Groups
    open_ended: bool
    exhaustive: bool
    name: Callable[[int], str]
    doubt: str = ""

    def for_k(self, k: int) -> str:
        if self.doubt:
            return self.doubt
        reached = [group for group in self.groups if group[0] < max(k, 1)]
        alone, together = self._describe(reached)
        home = reached[-1]
        if k > self._n_axes and not self.exhaustive:
            advice = f"K = {k} is beyond the {self._n_axes} probed"
        elif self._is_open(home):
            advice = f"K = {k} has no firm edge" + (f", so prefer {home[0]}" if home[0] else "")
        elif k <= home[-1]:
            choices = " or ".join(str(edge) for edge in (home[0], home[-1] + 1) if edge)
            sole = sum(len(group) > 1 for group in reached) == 1
            split = "them" if sole else self._names(home)
            advice = f"K = {k} splits {split}, so prefer {choices}"
            if sole:
                return _sentences(alone, f"{together[0]}; {advice}")
        else:
            advice = f"K = {min(k, self._n_axes)} is a stable choice"
        return _sentences(alone, "; ".join(together), advice)

    def on(self, components: Iterable[int]) -> str:
        if self.doubt:
            return self.doubt
        chosen = sorted(set(components))
        alone, clauses = self._describe([each for each in self.groups if set(each) & set(chosen)])
        if beyond := [index for index in chosen if index >= self._n_axes]:
            clauses.append(
                f"{self._names(beyond)} {'was' if len(beyond) == 1 else 'were'} not probed"
            )
        return _sentences(alone, "; ".join(clauses))

    @property
    def _n_axes(self) -> int:
        return self.groups[-1][-1] + 1

    def _is_open(self, group: Group) -> bool:
        return self.open_ended and group == self.groups[-1]

    def _describe(self, groups: Sequence[Group]) -> tuple[str, list[str]]:
        """A clause on the axes that stand alone, and clauses on the rest."""
        closed = [group for group in groups if not self._is_open(group)]
        single = [group[0] for group in closed if len(group) == 1]
        several = [group for group in closed if len(group) > 1]
        clauses = []
        if several:
            first, *others = map(self._names, several)
            named = several[:1] if len(several) > MAX_GROUPS_NAMED else several
            kind = "pair" if all(len(group) == 2 for group in named) else "group"
            clause = f"{first} are stable only as a {kind}"
            if len(several) > MAX_GROUPS_NAMED:
                others = [f"{len(others)} later groups"]
            clauses.append(clause + (f", as are {', and '.join(others)}" if others else ""))
        if len(closed) < len(groups):
            clauses.append(self._describe_open(groups[-1]))
        return (f"{self._names(single)} can be read alone" if single else ""), clauses

    def _describe_open(self, group: Group) -> str:
        if self.exhaustive:
            return f"{self._names(group)} {'is' if len(group) == 1 else 'are'} not stable"
        if len(group) == 1:
            return f"{self.name(group[0])} may mix with later axes"
        return f"from {self.name(group[0])} on, the axes mix and cannot be read alone"

    def _names(self, indices: Sequence[int]) -> str:
        if len(indices) > 2 and indices[-1] - indices[0] == len(indices) - 1:
            return f"{self.name(indices[0])} to {self.name(indices[-1])}"
        return listing([self.name(index) for index in indices])


def _sentences(*clauses: str) -> str:
    return " ".join(f"{clause[0].upper()}{clause[1:]}." for clause in clauses if clause)
