"""All that folds depend on."""

from dataclasses import dataclass, field

from foldmaker.keys.labels import Labels
from foldmaker.keys.targets import Target
from foldmaker.keys.ties.tie import Tie
from foldmaker.keys.times import Times
from foldmaker.util.arrays import Array, renumber


@dataclass(frozen=True)
class Keys:
    rows: int
    targets: list[Target] = field(default_factory=list)
    labels: list[Labels] = field(default_factory=list)
    ties: list[Tie] = field(default_factory=list)
    groups: Array | None = None  # all ties merged, numbered by first appearance
    times: Times | None = None

    @property
    def units(self) -> int:
        """How many things there are to assign: groups, or else rows."""
        return self.rows if self.groups is None else int(self.groups.max()) + 1

    @property
    def unit_noun(self) -> str:
        return "row" if self.groups is None else "group"

    def take(self, rows: Array) -> Keys:
        """Return the keys of a table of just these rows."""
        return Keys(
            len(rows),
            [target.take(rows) for target in self.targets],
            [labels.take(rows) for labels in self.labels],
            [tie.take(rows) for tie in self.ties],
            None if self.groups is None else renumber(self.groups[rows], self.units)[0],
            self.times and self.times.take(rows),
        )
