"""Aliasing gives sparse pages back, and the program notices nothing."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

import test_conformance
from harness import MB, TESTS, Launcher, Outcome, rows_of

# A third of the 150 MB that the peers stay at.
PSS_MB = 50
# Redis holds 100 MB of data, and ends at 170 MB on jemalloc.
REDIS_PSS_MB = 135

# `make check-all` takes every shape and every case.
QUICK_SHAPES = ["size_64", "mixed", "spins", "blocks", "stranger_frees"]
QUICK_CASES = ["barrier/shuffle", "proc/fork_threads", "root/epoll"]
SHAPES_WITH_OWN_TEST = ["steady", "forks", "stages"]

# The child of a fork that libc never sees lacks the aliased pages: a limit in docs/copying.md.
BEYOND_ALIASING = ["proc/forks:inline_fork"]

PINNED_FOR = {
    "blocked_read": "in_io",
    "blocked_recvmsg": "in_io",
    "asynchronous_io": "in_io",
    "shared_futex": "futex",
    "advises": "reprotected",
    "protects": "reprotected",
    "locks": "locked",
    "locks_all": "locked",
}


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    build, full = metafunc.config.option.build, metafunc.config.option.matrix == "full"
    if "shape" in metafunc.fixturenames:
        shapes = rows_of(build / "tests/programs/copy_sparse") if full else QUICK_SHAPES
        metafunc.parametrize("shape", [s for s in shapes if s not in SHAPES_WITH_OWN_TEST])
    if "case" in metafunc.fixturenames:
        cases = test_conformance.cases(build) if full else QUICK_CASES
        metafunc.parametrize("case", [case for case in cases if case not in BEYOND_ALIASING])


def pss_of(outcome: Outcome) -> float:
    return float(re.findall(r"measured pss=(\S+)", outcome.succeeded().stderr)[0])


def shrink(dustpan: Launcher, row: str, bound: int, *options: str) -> None:
    outcome = dustpan.run([dustpan.program("copy_sparse"), row, str(bound)], *options)
    assert pss_of(outcome) <= bound
    assert not outcome.messages


def test_sparse_heap_shrinks(dustpan: Launcher, shape: str) -> None:
    shrink(dustpan, shape, PSS_MB)


def test_aliased_spans_are_packed_again(dustpan: Launcher) -> None:
    shrink(dustpan, "stages", 20)


def test_fork_undoes_in_slices_and_compaction_returns(dustpan: Launcher) -> None:
    shrink(dustpan, "forks", PSS_MB, "log=log")
    kinds = re.findall(r"kind=(\w*alias)", dustpan.read("log"))
    assert kinds.count("unalias") > 4
    assert kinds[0] == kinds[-1] == "alias"


@pytest.mark.parametrize(("row", "option"), [("steady", "copy=alias"), ("size_240", "copy=off")])
def test_nothing_is_copied(dustpan: Launcher, row: str, option: str) -> None:
    outcome = dustpan.run([dustpan.program("copy_sparse"), row], option, "log=log")
    assert pss_of(outcome) > 140
    assert outcome.total("copied_bytes") == 0
    assert "alias" not in dustpan.read("log")


@pytest.mark.rows("copy_alias")
def test_aliased_blocks(dustpan: Launcher, row: str) -> None:
    outcome = dustpan.run([dustpan.program("copy_alias"), row], "copy-stress=on").succeeded()
    assert outcome.total("copied_bytes") > 0
    if row == "undoing_fails":
        assert len(outcome.messages) == 1 and "refused to undo" in outcome.messages[0]
    else:
        assert not outcome.messages
    if row in PINNED_FOR:
        assert any(r["gc"]["pinned_bytes"][PINNED_FOR[row]] for r in outcome.reports.values())


@pytest.mark.both_modes
def test_case_under_stress(dustpan: Launcher, case: str, pytestconfig: pytest.Config) -> None:
    options = [*dustpan.extra_options, "copy-stress=on"]
    if not test_conformance.matches(case, test_conformance.CANNOT_REPORT):
        options.append(f"log={dustpan.folder}/log.%p")
    test_conformance.test_case(replace(dustpan, extra_options=options), case, pytestconfig)
    logs = "".join(path.read_text() for path in dustpan.folder.glob("log.*"))
    stops = re.findall(r"kind=alias .*?before=(\d+) after=(\d+)", logs)
    assert case not in QUICK_CASES or any(int(after) < int(before) for before, after in stops)


@pytest.mark.matrix
def test_mutator_under_stress(dustpan: Launcher) -> None:
    command = [dustpan.program("mutator"), "1", "2"]
    outcome = dustpan.run(command, "copy-stress=on", "torture=1000", "probation=0")
    assert outcome.collected_quietly().total("copied_bytes") > MB / 8


def test_redis_shrinks(dustpan: Launcher) -> None:
    script: list[str | Path] = ["python3", "-B", TESTS / "bench/eviction.py"]
    outcome = dustpan.run_plain([*script, *dustpan.prefix()])
    assert pss_of(outcome) <= REDIS_PSS_MB
    assert outcome.total("copied_bytes") > 0 and not outcome.messages
