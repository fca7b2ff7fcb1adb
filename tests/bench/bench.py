"""Times dustpan beside its peers. `make bench` runs this: see docs/benchmarks.md."""

import argparse
import shlex
import sys
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from model import Results, Row
from report import print_goals, print_row
from runner import command_line, run_row
from suites import GLIBC, SUITES

PARSER = argparse.ArgumentParser(prog="bench", description=__doc__)
PARSER.add_argument("names", nargs="*", help="suites and rows (default: all)")
PARSER.add_argument("--with", dest="contenders", type=str.split, default=[], help="contenders")
PARSER.add_argument("--runs", type=int, help="runs of each contender")
PARSER.add_argument("--options", type=shlex.split, default=[], help="more flags for dustpan")
PARSER.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
PARSER.add_argument("--show", action="store_true", help="print the commands; run nothing")


def require_known(kind: str, given: Sequence[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            PARSER.error(f"no {kind} '{name}'; choose from: {' '.join(dict.fromkeys(known))}")


def select_rows(arguments: argparse.Namespace) -> list[Row]:
    names = [name for suite in SUITES for name in (suite.name, *(row.name for row in suite.rows))]
    require_known("suite or row", arguments.names, names)
    rows = [
        row
        for suite in SUITES
        for row in suite.rows
        if not arguments.names or {suite.name, row.name} & set(arguments.names)
    ]
    offered = [contender.name for row in rows for contender in row.contenders]
    require_known("contender", arguments.contenders, offered)

    selected = []
    for row in rows:
        contenders = tuple(
            contender.with_flags(*arguments.options) if contender.ours else contender
            for contender in row.contenders
            if contender.name in (arguments.contenders or offered)
        )
        if contenders:
            selected.append(replace(row, contenders=contenders, runs=arguments.runs or row.runs))
    return selected


def main() -> int:
    arguments = PARSER.parse_args()
    if arguments.runs is not None and arguments.runs < 1:
        PARSER.error("the number of runs must be at least 1")
    build = arguments.build.resolve()
    rows = select_rows(arguments)
    if arguments.show:
        for row in rows:
            for contender in row.contenders:
                command = shlex.join(command_line(row, contender, build))
                print(f"{row.name} {contender.name}: {command}")
        return 0

    results: Results = {}
    broken = []
    for row in rows:
        outcomes = run_row(row, build)
        print_row(row, outcomes)
        for outcome in outcomes:
            results[row.name, outcome.contender.name] = outcome.medians()
            if outcome.failure and (outcome.contender.ours or outcome.contender == GLIBC):
                broken.append(f"{row.name} ({outcome.contender.name})")
    print_goals([goal for suite in SUITES for goal in suite.goals], results)
    if broken:
        print(f"\nFailed: {', '.join(broken)}")
    return 1 if broken else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
