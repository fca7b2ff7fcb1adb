"""What a benchmark is made of."""

from collections.abc import Callable
from dataclasses import dataclass, replace

# Figures by name, as in report.COLUMNS.
Figures = dict[str, float]
# The median figures of each (row, contender) that ran. They are empty if it failed.
Results = dict[tuple[str, str], Figures]


@dataclass(frozen=True)
class Contender:
    """A way to run a program. In any word, {build} stands for the build folder."""

    name: str
    words: tuple[str, ...] = ()  # NAME=VALUE settings, then a wrapper command
    ours: bool = False  # dustpan: takes flags, and fails the benchmark if it breaks a program
    flags: tuple[str, ...] = ()
    prints_banner: bool = False  # writes around the program's own output

    def with_flags(self, *flags: str, name: str = "") -> "Contender":
        return replace(self, name=name or self.name, flags=self.flags + flags)

    def prefix(self) -> tuple[str, ...]:
        """What goes before the program's command."""
        if not self.ours:
            return self.words
        if self.words[0].startswith("LD_PRELOAD="):
            options = ",".join(flag.removeprefix("--") for flag in self.flags)
            return (*self.words, f"DUSTPAN_OPTIONS={options}")
        return (*self.words, *self.flags, "--")


@dataclass(frozen=True)
class Row:
    """A workload. The first contender is the base of its ratios and gives the right output."""

    name: str
    title: str
    command: tuple[str, ...]
    contenders: tuple[Contender, ...]
    processes: int = 1  # started one after another in each run
    runs: int = 3
    driver: tuple[str, ...] = ()  # goes before the contender's words, and starts the program itself


@dataclass(frozen=True)
class Goal:
    """Met when the value, mostly a ratio, is at most the limit. It gets figures from a lookup."""

    text: str
    limit: float
    value: Callable[[Callable[[str, str, str], float]], float]


@dataclass(frozen=True)
class Suite:
    name: str
    rows: tuple[Row, ...]
    goals: tuple[Goal, ...]
