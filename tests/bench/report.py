"""Prints figures and goals."""

from collections.abc import Sequence

from model import Figures, Goal, Results, Row
from runner import Outcome

# Figure: heading and format.
COLUMNS = {
    "time": ("seconds", ".2f"),
    "time ratio": ("ratio", ".2f"),
    "spread": ("spread", ".0%"),
    "cpu": ("CPU s", ".2f"),
    "memory": ("peak MiB", ".1f"),
    "memory ratio": ("ratio", ".2f"),
    "pss": ("PSS MiB", ".1f"),
    "pss ratio": ("ratio", ".2f"),
    "stall": ("stall ms", ".2f"),
    "collections": ("cycles", ".0f"),
    "minor": ("minor ms", ".2f"),
    "full": ("full ms", ".2f"),
    "lost": ("lost", ".0f"),
    "gc": ("GC %", ".1f"),
    "projected memory": ("proj. MiB", ".1f"),
    "projected gc": ("proj. %", ".1f"),
}


class NotSelected(Exception):
    """A goal needs a row or a contender that was left out."""


def shown_figures(outcome: Outcome, base: Figures) -> Figures:
    figures = outcome.medians()
    for name in {"time", "memory", "pss"} & figures.keys() & base.keys():
        figures[f"{name} ratio"] = figures[name] / base[name]
    if figures and len(outcome.runs) > 1:
        times = [run["time"] for run in outcome.runs]
        figures["spread"] = (max(times) - min(times)) / figures["time"]
    return figures


def print_row(row: Row, outcomes: Sequence[Outcome]) -> None:
    table = [shown_figures(outcome, outcomes[0].medians()) for outcome in outcomes]
    names = [name for name in COLUMNS if any(name in figures for figures in table)]
    print(f"\n{row.name}: {row.title} (median of {row.runs})")
    print(" " * 16 + "".join(f"{COLUMNS[name][0]:>10}" for name in names))
    for outcome, figures in zip(outcomes, table):
        cells = [format(figures[n], COLUMNS[n][1]) if n in figures else "-" for n in names]
        line = "".join(f"{cell:>10}" for cell in cells)
        line += "".join(f"  {verdict}" for verdict in sorted(outcome.verdicts))
        if outcome.failure:
            line = f"   FAILED: {outcome.failure}"
        print(f"  {outcome.contender.name:<14}{line}", flush=True)


def goal_line(goal: Goal, results: Results) -> str:
    def get(row: str, contender: str, figure: str) -> float:
        if (row, contender) not in results:
            raise NotSelected
        return results[row, contender][figure]

    try:
        value = goal.value(get)
    except NotSelected:
        return ""
    except KeyError as figure:
        return f"  unknown {'-':>7}  at most {goal.limit:<6.3g} {goal.text} (no figure {figure})"
    verdict = "met" if value <= goal.limit else "MISSED"
    return f"  {verdict:<7} {value:7.3f}  at most {goal.limit:<6.3g} {goal.text}"


def print_goals(goals: Sequence[Goal], results: Results) -> None:
    """Leaves out the goals that the selection cannot judge."""
    if lines := [line for goal in goals if (line := goal_line(goal, results))]:
        print("\nGoals", *lines, sep="\n")
