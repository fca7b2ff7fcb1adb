"""The correct programs of tests/conformance pass, and what they leak comes back."""

from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import pytest

from harness import TESTS, Launcher, Setting, rows_of

# A churn leaks 256 MB, of which up to 32 MB is reachable at a time. On a busy machine a concurrent
# mark falls behind, and peaks of 190 MB occur.
PEAK_MB = 216

# Cases that have more live data than that allows for, or once had.
LARGER_PEAK_MB = {
    "api/mallinfo": 256,
    "proc/constructors": 288,
    "proc/fork_fragmented": 640,
    "proc/many_threads": 256,
}

# Cases that leave no garbage, or whose last process leaves none.
NOTHING_TO_RECLAIM = ["api/free_reuse", "api/malloc_zero", "proc/exec"]

# Cases that put pointers or threads out of reach. dustpan may stop collecting, if it says so.
MAY_DECLINE = [
    "root/io_uring",
    "proc/limits:descriptors_forbidden",
    "proc/limits:queued_signals_forbidden",
    "proc/seccomp:allow_list_*",
]

# Cases with a process that cannot open its report. Only their peak memory shows the collections.
CANNOT_REPORT = [
    "proc/privileges:jail_then_fork*",
    "proc/seccomp:allow_list_*",
    "proc/limits:descriptors_forbidden",
]


def matches(case: str, patterns: list[str]) -> bool:
    return any(fnmatch(case, pattern) for pattern in patterns)


def cases(build: Path) -> Iterator[str]:
    """Each is `kind/program` or `kind/program:row`."""
    for source in sorted((TESTS / "conformance").glob("*/*.c*")):
        name = f"{source.parent.name}/{source.stem}"
        if "CHOOSE(" in source.read_text():
            yield from (f"{name}:{row}" for row in rows_of(build / "tests/conformance" / name))
        else:
            yield name


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    metafunc.parametrize("case", cases(metafunc.config.option.build))


@pytest.mark.matrix
def test_case(dustpan: Launcher, case: str, pytestconfig: pytest.Config) -> None:
    name, *row = case.split(":")
    command = [dustpan.build / "tests/conformance" / name, *row]
    if control := pytestconfig.option.control:
        preload = [] if control == "glibc" else ["env", f"LD_PRELOAD={Path(control).resolve()}"]
        dustpan.run_plain([*preload, *command], timeout=20).succeeded()
        return

    # The default setting runs as users would run it, without the machinery that a report needs.
    reporting = dustpan.setting != Setting() and not matches(case, CANNOT_REPORT)
    outcome = dustpan.run_plain([*dustpan.prefix(reporting=reporting), *command]).succeeded()
    # The checking build needs more memory. Its report still has to show reclaimed bytes.
    peak_mb = LARGER_PEAK_MB.get(case, PEAK_MB) * (3 if dustpan.setting.checking else 1)
    if outcome.messages and matches(case, MAY_DECLINE):
        assert len(outcome.messages) == 1
        assert outcome.messages[0].startswith("dustpan: not collecting: ")
    elif matches(case, NOTHING_TO_RECLAIM) or not reporting:
        assert not outcome.messages
        assert outcome.peak_mb <= peak_mb
    else:
        outcome.collected_quietly(peak_mb)
