"""Leaks stay flat, limits hold, and memory goes back to the kernel."""

import re

import pytest

from harness import MB, Launcher

FLAT_MB = 24

# Stock Debian 12 programs that lose memory on every turn of a loop.
UNBOUNDED = {
    "jq": ["jq", "-n", 'range(4000000)|ltrimstr("a")|empty'],
    "gawk": ["gawk", "BEGIN{for(i=0;i<4000000;i++){x=typeof(a[i]); delete a}}"],
}


@pytest.mark.both_modes
@pytest.mark.parametrize("name", UNBOUNDED)
def test_stock_leak_stays_flat(dustpan: Launcher, name: str) -> None:
    assert dustpan.run(UNBOUNDED[name]).collected_quietly(FLAT_MB).stdout == ""


@pytest.mark.both_modes
@pytest.mark.rows("steady_leak")
def test_steady_leak_stays_flat(dustpan: Launcher, row: str) -> None:
    dustpan.run([dustpan.program("steady_leak"), row]).collected_quietly(FLAT_MB)


def test_demo_example(dustpan: Launcher) -> None:
    command = [dustpan.build / "examples/leaky_service"]
    plain = dustpan.run_plain(command).succeeded()
    collected = dustpan.run(command).collected_quietly(FLAT_MB)
    checksums = re.findall(r"checksum \w+", plain.stdout)
    assert plain.peak_mb > 300
    assert checksums and re.findall(r"checksum \w+", collected.stdout) == checksums
    # The leaked size shares its loop with smaller ones that are freed.
    (report,) = collected.reports.values()
    assert report["leaks"]["reclaimed"]["bytes"] == pytest.approx(400e6, rel=0.2)


def test_leak_over_a_live_heap_stays_bounded(dustpan: Launcher) -> None:
    dustpan.run([dustpan.program("large_heaps"), "leaking_table"]).collected_quietly(110)


def test_sparse_blocks_get_few_huge_pages(dustpan: Launcher) -> None:
    outcome = dustpan.run([dustpan.program("large_heaps"), "dense_then_sparse"]).succeeded()
    assert outcome.peak_mb < 64


@pytest.mark.rows("deep_heap")
def test_mark_stack_cannot_overflow(dustpan: Launcher, row: str) -> None:
    dustpan.run([dustpan.program("deep_heap"), row], "free=ignore").collected_quietly()


@pytest.mark.both_modes
@pytest.mark.rows("heap_limit")
def test_max_heap(dustpan: Launcher, row: str) -> None:
    outcome = dustpan.run([dustpan.program("heap_limit"), row], "max-heap=64m").succeeded()
    assert outcome.total("reclaimed_bytes") > 0
    assert outcome.total("peak_heap_bytes") <= 64 * MB
    assert outcome.peak_mb <= 64 + FLAT_MB
    assert outcome.total("major") < 200, "it thrashed"


@pytest.mark.both_modes
def test_min_heap_puts_off_collections(dustpan: Launcher) -> None:
    command = [dustpan.program("steady_leak"), "medium"]
    assert dustpan.run(command, "min-heap=1g").succeeded().collections == 0
    outcome = dustpan.run(command, "min-heap=100m").collected_quietly(100 + FLAT_MB)
    assert outcome.total("peak_heap_bytes") >= 90 * MB
    assert outcome.collections <= 8


@pytest.mark.rows("give_back")
def test_memory_returns_to_the_kernel(dustpan: Launcher, row: str) -> None:
    assert not dustpan.run([dustpan.program("give_back"), row]).succeeded().messages


def test_steady_heap_pays_nothing(dustpan: Launcher) -> None:
    outcome = dustpan.run([dustpan.program("steady_heap")]).succeeded()
    assert outcome.collections <= 4
    assert outcome.peak_mb <= 16 + FLAT_MB
