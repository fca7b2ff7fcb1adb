"""Runs the contenders of a row in turn, checks what they print, and gathers their figures."""

import contextlib
import json
import os
import re
import signal
import statistics
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from model import Contender, Figures, Row

# Where contenders are told to write, in the empty folder that each run starts in.
LOG_FILE = "collections.log"
REPORT_FILE = "report.json"

TIMEOUT_SECONDS = 300
# Nothing of the caller's environment may tune an allocator.
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C"}
# These leave the output right and the figures meaningless.
SPOILERS = re.compile(r"^.*(cannot be preloaded|dustpan: not collecting).*", re.MULTILINE)


class RunFailed(Exception):
    """A run whose figures must not count."""


@dataclass
class Run:
    output: str
    figures: Figures
    verdict: str = ""  # of an assessment


@dataclass
class Outcome:
    contender: Contender
    runs: list[Figures] = field(default_factory=list)
    verdicts: set[str] = field(default_factory=set)
    failure: str = ""

    def medians(self) -> Figures:
        if self.failure:
            return {}
        names = set.intersection(*map(set, self.runs))
        return {name: statistics.median(run[name] for run in self.runs) for name in names}


def command_line(row: Row, contender: Contender, build: Path) -> list[str]:
    words = (*row.driver, *contender.prefix(), *row.command)
    return [word.replace("{build}", str(build)) for word in words]


def log_figures(log: str) -> Figures:
    """Pauses are medians of the later half of their kind, when the heap is at its full size."""
    entries = [dict(re.findall(r"(\w+)=(\S+)", line)) for line in log.splitlines()]
    done = [entry for entry in entries if entry.get("kind", "skipped") != "skipped"]
    if not done:
        raise RunFailed("never collected")
    figures = {"collections": float(len(done))}
    for name, kind in (("minor", "minor"), ("full", "major")):
        if pauses := [float(entry["pause_ms"]) for entry in done if entry["kind"] == kind]:
            figures[name] = statistics.median(pauses[len(pauses) // 2 :])
    return figures


def read_report(report: dict[str, Any], run: Run) -> None:
    if report["mode"] == "leaks":
        leaks = report["leaks"]
        run.figures["lost"] = leaks["direct"]["blocks"] + leaks["indirect"]["blocks"]
    elif report["mode"] == "assess":
        run.verdict = report["assessment"]["verdict"]
        projected = report["assessment"]["cost"]["projected"]
        run.figures["projected memory"] = projected["peak_memory_bytes"] / 2**20
        run.figures["projected gc"] = projected["gc_time_percent"]
    else:
        run.figures["gc"] = 100 * (report["gc"]["pause_total_ms"] / 1000) / run.figures["time"]


def read_run(contender: Contender, stdout: str, stderr: str, folder: Path) -> Run:
    printed = re.findall(r"^measured (\w+)=(\S+)$", stderr, re.MULTILINE)
    run = Run(stdout, {name: float(value) for name, value in printed})
    if summary := re.search(r"SUMMARY: LeakSanitizer: .* in (\d+) allocation", stderr):
        run.figures["lost"] = float(summary[1])
    try:
        if f"--log={LOG_FILE}" in contender.flags:
            run.figures |= log_figures((folder / LOG_FILE).read_text())
        if f"--json={REPORT_FILE}" in contender.flags:
            read_report(json.loads((folder / REPORT_FILE).read_text()), run)
    except (OSError, ValueError, KeyError) as error:
        raise RunFailed(f"no usable log or report: {error!r}") from error
    return run


def execute(command: list[str], folder: Path) -> tuple[str, str]:
    """Returns stdout and stderr. They go to files, so that no reader competes for a core."""
    stdout, stderr = folder / "stdout", folder / "stderr"
    with stdout.open("wb") as out, stderr.open("wb") as err:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
    try:
        process.wait(TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise RunFailed(f"still running after {TIMEOUT_SECONDS} s") from error
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    messages = stderr.read_text(errors="replace")
    if process.returncode != 0:
        raise RunFailed("; ".join(messages.strip().splitlines()[-3:]) or "killed")
    if spoiler := SPOILERS.search(messages):
        raise RunFailed(spoiler[0])
    return stdout.read_text(errors="replace"), messages


def run_once(row: Row, contender: Contender, build: Path) -> Run:
    command = [f"{build}/bench/measure", str(row.processes), *command_line(row, contender, build)]
    with tempfile.TemporaryDirectory(prefix="dustpan-bench-") as folder:
        stdout, stderr = execute(command, Path(folder))
        return read_run(contender, stdout, stderr, Path(folder))


def run_row(row: Row, build: Path) -> list[Outcome]:
    """Each round runs every contender once, so that drift in the machine touches all alike."""
    outcomes = [Outcome(contender) for contender in row.contenders]
    expected = None
    for _ in range(row.runs):
        for outcome in (outcome for outcome in outcomes if not outcome.failure):
            try:
                run = run_once(row, outcome.contender, build)
            except RunFailed as failure:
                outcome.failure = str(failure)
                continue
            output = run.output
            if expected is None:
                expected = output
            if output == expected or (outcome.contender.prints_banner and expected in output):
                outcome.runs.append(run.figures)
                outcome.verdicts |= {run.verdict} - {""}
            else:
                outcome.failure = f"wrong output: {output[:60]!r}, expected {expected[:60]!r}"
    return outcomes
