"""Relocation moves what passes the pin check, and nothing else."""

import signal

import pytest

from harness import MB, TESTS, Launcher

SUBJECT_BYTES = 3000

STALE_USES = {
    "stale_read": (signal.SIGSEGV, "that was relocated"),
    "stale_pointer": (signal.SIGSEGV, "read from a relocated block"),
    "stale_free": (signal.SIGABRT, "that was relocated"),
}


@pytest.mark.rows("copy_pins")
def test_pin_check(dustpan: Launcher, row: str) -> None:
    command = [dustpan.program("copy_pins"), row]
    if row in STALE_USES:
        outcome = dustpan.run(command, "copy=relocate", "copy-check=on")
        ending, cause = STALE_USES[row]
        assert outcome.status == 128 + ending
        assert outcome.messages[0].startswith("dustpan: stale use") and cause in outcome.messages[0]
        return
    outcome = dustpan.run(command, "copy=relocate").succeeded()
    assert outcome.stdout == f"subject {'moved' if row == 'none' else 'stayed'}, twin moved\n"
    (report,) = outcome.reports.values()
    assert report["gc"]["relocated_bytes"] > 0
    assert row == "none" or report["gc"]["pinned_bytes"][row.split("-")[0]] >= SUBJECT_BYTES


@pytest.mark.matrix
@pytest.mark.parametrize("check", ["off", "on"])
@pytest.mark.rows("copy_shapes")
def test_results_are_unchanged(dustpan: Launcher, row: str, check: str) -> None:
    command = [dustpan.program("copy_shapes"), row]
    expected, _ = dustpan.run_plain(command).succeeded().stdout.split()
    outcome = dustpan.run(command, "copy=relocate", f"copy-check={check}", "probation=0")
    checksum, moves = outcome.collected_quietly().stdout.split()
    assert checksum == expected
    # Nothing moves after a mark that ran beside the program.
    if dustpan.setting.collector != "concurrent":
        assert int(moves) > 1000 and outcome.total("relocated_bytes") > MB / 8


def test_pointers_just_before_a_span_are_not_rewritten(dustpan: Launcher) -> None:
    """Perl has many, since it leaves out the first fields of the records in its arenas."""
    command = ["perl", TESTS / "bench/scripts/hashes.pl"]
    outcome = dustpan.run(command, "copy=relocate", "free=ignore", "collector=serial").succeeded()
    assert outcome.stdout == dustpan.run_plain(command).stdout
    assert outcome.total("relocated_bytes") > MB
