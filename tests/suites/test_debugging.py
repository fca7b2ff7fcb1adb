"""Debuggers, tracers and core dumps work as they do without dustpan."""

import signal
from pathlib import Path

import pytest

from harness import MB, Launcher

# One has a thread that must be stopped as it runs, and one has threads that must not be woken.
CASES = ["root/registers general", "calm/timed_polls"]


def case_command(dustpan: Launcher, case: str) -> list[str | Path]:
    name, *row = case.split()
    return [*dustpan.prefix("free=ignore"), dustpan.build / "tests/conformance" / name, *row]


@pytest.mark.parametrize("case", CASES)
def test_under_strace(dustpan: Launcher, case: str) -> None:
    dustpan.require_ptrace()
    strace = ["strace", "--follow-forks", "--output=/dev/null"]
    dustpan.run_plain([*strace, *case_command(dustpan, case)]).collected_quietly()


def test_under_gdb(dustpan: Launcher) -> None:
    dustpan.require_ptrace()
    gdb = ["gdb", "--nx", "--batch", "--eval-command=run", "--args"]
    outcome = dustpan.run_plain([*gdb, *case_command(dustpan, CASES[0])])
    assert "exited normally" in outcome.stdout
    outcome.collected_quietly()


def test_core_dump_is_small_and_holds_the_heap(dustpan: Launcher) -> None:
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    allow_dumps = ["prlimit", f"--core={1024 * MB}"]
    if "/" in pattern or pattern[0] in "|@" or dustpan.run_plain([*allow_dumps, "true"]).status:
        pytest.skip("needs core dumps in the working folder")
    outcome = dustpan.run([*allow_dumps, dustpan.program("ending"), "by_abort"])
    assert outcome.status == 128 + signal.SIGABRT
    core = max(dustpan.folder.iterdir(), key=lambda path: path.stat().st_size)
    assert core.stat().st_size < 256 * MB
    assert b"\xdb" * 100000 in core.read_bytes()
