"""dustpan.h, and the calls of LeakSanitizer that are honoured."""

import shutil
import subprocess
from dataclasses import replace

import pytest

from harness import TESTS, Launcher, Outcome, Setting

CONCURRENT = [Setting(free, "concurrent", "on", checking=True) for free in ("honor", "ignore")]


def run_row(dustpan: Launcher, row: str, *options: str) -> Outcome:
    return dustpan.run([dustpan.program("header"), row], *options)


def run_special(dustpan: Launcher, row: str, *options: str) -> Outcome:
    return dustpan.run([dustpan.program("header"), "special", row], *options)


def report_of(dustpan: Launcher, mode: str, *arguments: str) -> dict:
    command = [dustpan.product / "dustpan", mode, "--json=report.%p.json", "--"]
    outcome = dustpan.run_plain([*command, dustpan.program("header"), *arguments]).succeeded()
    return outcome.reports[min(outcome.reports)]


@pytest.mark.rows("header")
@pytest.mark.parametrize("setting", [Setting("honor"), Setting("ignore"), *CONCURRENT], ids=str)
def test_header_row(dustpan: Launcher, row: str) -> None:
    # The rows that hide pointers rely on the header, and not on probation.
    run_row(dustpan, row, "probation=0").collected_quietly()


@pytest.mark.parametrize("row", ["weak", "weak_in_threads", "keeping", "queue", "soft"])
def test_header_does_not_trip_probation(dustpan: Launcher, row: str) -> None:
    run_row(dustpan, row, "probation=1m").collected_quietly()


@pytest.mark.parametrize(
    "row", ["weak_into_the_heap", "weak_in_threads", "pointer_free", "roots_in_pointer_free_blocks"]
)
def test_header_under_relocation(dustpan: Launcher, row: str) -> None:
    outcome = run_row(dustpan, row, "free=ignore", "copy=relocate").collected_quietly()
    assert outcome.total("relocated_bytes") > 0


@pytest.mark.parametrize(
    "row",
    ["weak_in_threads", "keeping", "freeing_ends_all", "soft", "queue", "roots_in_hidden_blocks"]
    + ["pointer_free", "lsan_ignore", "lsan_disable", "lsan_region"],
)
def test_header_is_not_found_unsafe(dustpan: Launcher, row: str) -> None:
    assessment = report_of(dustpan, "assess", row)["assessment"]
    assert assessment["verdict"] != "unsafe"
    assert not assessment["hidden"]


@pytest.mark.parametrize("mode", ["leaks", "assess"])
def test_header_decides_what_is_a_leak(dustpan: Launcher, mode: str) -> None:
    def lost(row: str) -> list[int]:
        leaks = report_of(dustpan, mode, "special", row)["leaks"]
        return [leaks[kind]["bytes"] for kind in ("direct", "indirect", "possible")]

    assert lost("report_declared") == [2 * 777, 0, 0]
    assert lost("report_control") == [6 * 100, 6 * 200, 0]


@pytest.mark.parametrize("setting", [Setting("honor"), Setting("ignore"), CONCURRENT[0]], ids=str)
def test_header_soft_references_yield_to_max_heap(dustpan: Launcher) -> None:
    run_special(dustpan, "limit_soft", "max-heap=32m").collected_quietly()
    assert run_special(dustpan, "limit_control", "max-heap=32m").stderr == "out of memory\n"


@pytest.mark.both_modes
def test_header_soft_references_yield_to_the_kernel(dustpan: Launcher) -> None:
    run_special(dustpan, "limit_address_space").collected_quietly()


def test_header_soft_references_yield_near_a_limit(dustpan: Launcher) -> None:
    dustpan = replace(dustpan, setting=Setting("ignore"))
    run_special(dustpan, "limit_near", "max-heap=33m").collected_quietly()
    assert "left <= STRAYS" in run_special(dustpan, "limit_near", "max-heap=64m").stderr


def test_header_pointer_free_blocks_in_minor_collections(dustpan: Launcher) -> None:
    options = ["free=ignore", "tracking=on", "min-heap=256m", "young-size=8m"]
    run_special(dustpan, "cards", *options).collected_quietly()


def test_header_with_a_million_of_each(dustpan: Launcher) -> None:
    run_special(dustpan, "scale", "probation=0").collected_quietly(peak_mb=200)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    ("standard", "form"),
    [("c89", "fixed"), ("c99", "shared"), ("c11", "pie"), ("c++98", "pie"), ("c++17", "fixed")],
)
def test_header_needs_no_linking(
    dustpan: Launcher, compiler: str, standard: str, form: str
) -> None:
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    flags = {
        "fixed": ["-fno-pie", "-no-pie"],
        "pie": ["-fpie", "-pie"],
        "shared": ["-fpic", "-shared"],
    }
    command = [compiler, f"-std={standard}", "-x", "c++" if "++" in standard else "c", "-O2"]
    command += ["-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{TESTS.parent}", *flags[form]]
    caller = dustpan.folder / "caller"
    subprocess.run([*command, TESTS / "programs/header_caller.c", "-o", caller], check=True)
    if form == "shared":
        # All of the program, main included, is in the library.
        library, caller = caller, dustpan.folder / "program"
        subprocess.run([compiler, library, "-o", caller], check=True)
    assert dustpan.run_plain([caller]).succeeded().stdout == "0\n"
    assert dustpan.run([caller]).succeeded().stdout == "1\n"
