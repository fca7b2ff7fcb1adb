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
class Outcome:
    contender: Contender
    runs: list[Figures] = field(default_factory=list)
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


def read_figures(contender: Contender, stderr: str, folder: Path) -> Figures:
    printed = re.findall(r"^measured (\w+)=(\S+)$", stderr, re.MULTILINE)
    figures = {name: float(value) for name, value in printed}
    if summary := re.search(r"SUMMARY: LeakSanitizer: .* in (\d+) allocation", stderr):
        figures["lost"] = float(summary[1])
    try:
        if f"--log={LOG_FILE}" in contender.flags:
            figures |= log_figures((folder / LOG_FILE).read_text())
        if f"--json={REPORT_FILE}" in contender.flags:
            leaks = json.loads((folder / REPORT_FILE).read_text())["leaks"]
            figures["lost"] = leaks["direct"]["blocks"] + leaks["indirect"]["blocks"]
    except (OSError, ValueError, KeyError) as error:
        raise RunFailed(f"no usable log or report: {error!r}") from error
    return figures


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


def run_once(row: Row, contender: Contender, build: Path) -> tuple[str, Figures]:
    command = [f"{build}/bench/measure", str(row.processes), *command_line(row, contender, build)]
    with tempfile.TemporaryDirectory(prefix="dustpan-bench-") as folder:
        stdout, stderr = execute(command, Path(folder))
        return stdout, read_figures(contender, stderr, Path(folder))


def run_row(row: Row, build: Path) -> list[Outcome]:
    """Each round runs every contender once, so that drift in the machine touches all alike."""
    outcomes = [Outcome(contender) for contender in row.contenders]
    expected = None
    for _ in range(row.runs):
        for outcome in (outcome for outcome in outcomes if not outcome.failure):
            try:
                output, figures = run_once(row, outcome.contender, build)
            except RunFailed as failure:
                outcome.failure = str(failure)
                continue
            if expected is None:
                expected = output
            if output == expected or (outcome.contender.prints_banner and expected in output):
                outcome.runs.append(figures)
            else:
                outcome.failure = f"wrong output: {output[:60]!r}, expected {expected[:60]!r}"
    return outcomes
