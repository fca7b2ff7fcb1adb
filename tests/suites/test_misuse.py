"""Programs that free wrongly are stopped, and those that hide pointers are spared."""

import signal

import pytest

from harness import Launcher, Outcome


@pytest.mark.rows("bad_free")
def test_bad_free_aborts(dustpan: Launcher, row: str) -> None:
    outcome = dustpan.run([dustpan.program("bad_free"), row])
    pointer = outcome.stdout.strip()
    invalid = f"free of invalid pointer {pointer}"
    expected = {
        "double_by_realloc": [f"realloc of freed block {pointer}"],
        "wild_realloc": [f"realloc of invalid pointer {pointer}"],
        # Once a large block is gone, nothing may tell its address from any other.
        "double_large": [f"double free of {pointer}", invalid],
        "double_huge": [f"double free of {pointer}", invalid],
    }.get(row, [f"double free of {pointer}" if row.startswith("double") else invalid])
    assert outcome.status == 128 + signal.SIGABRT
    assert outcome.messages in [[f"dustpan: {text}"] for text in expected]


def run_hiding(dustpan: Launcher, row: str, *options: str) -> Outcome:
    return dustpan.run([dustpan.program("hidden_pointers"), row], *options)


@pytest.mark.parametrize("row", ["xor", "offsets", "text", "xor_tiny", "xor_large"])
def test_probation_keeps_hidden_blocks(dustpan: Launcher, row: str) -> None:
    assert run_hiding(dustpan, row).succeeded().collections >= 2


def test_hidden_blocks_are_lost_without_probation(dustpan: Launcher) -> None:
    outcome = run_hiding(dustpan, "xor", "probation=0")
    assert outcome.status == 1
    assert "changed at byte" in outcome.stderr


@pytest.mark.parametrize("row", ["caught_by_free", "caught_by_realloc", "caught_by_write"])
def test_caught_program_is_spared_and_told(dustpan: Launcher, row: str) -> None:
    outcome = run_hiding(dustpan, row).succeeded()
    assert len(outcome.messages) == 1
    assert "hides pointers" in outcome.messages[0]
    assert outcome.total("reclaimed_bytes") > 0, "the other sizes are still collected"
