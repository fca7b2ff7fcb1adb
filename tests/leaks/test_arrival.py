"""A report always arrives, and the program's output and status are its own."""

import os
import signal
import time

import pytest

from hunter import Hunter, amount, functions, needs_root

ENDINGS = [
    ("by_return", 0),
    ("by_exit", 3),
    ("by_underscore_exit", 4),
    ("by_quick_exit", 5),
    ("by_abort", -signal.SIGABRT),
    ("by_segfault", -signal.SIGSEGV),
    ("by_stack_overflow", -signal.SIGSEGV),
    ("by_sigterm", -signal.SIGTERM),
    ("by_reraising", -signal.SIGINT),
    ("from_a_thread", 6),
    ("closing_stderr", 0),
    ("descriptors", 0),
    ("by_daemon", 0),
    ("out_of_descriptors", 0),
    pytest.param("in_chroot", 0, marks=needs_root),
    pytest.param("as_nobody", 0, marks=needs_root),
]


@pytest.mark.parametrize("row, status", [*ENDINGS, ("closing_everything", 0)])
def test_through_the_launcher(hunter: Hunter, row: str, status: int) -> None:
    done = hunter("leaks", "--json=r.json", hunter.program("endings"), row)
    assert (done.returncode, done.stdout) == (status, "out\n")
    assert "leaked 100 bytes" in done.stderr
    report = hunter.read("r.json")
    assert amount(report, "direct") == (100, 1)
    assert report["signal"] == max(-status, 0)


def test_signal_that_interrupts_the_allocator(hunter: Hunter) -> None:
    for _ in range(10):
        done = hunter("leaks", hunter.program("endings"), "inside_malloc")
        assert done.returncode == -signal.SIGALRM
        assert "100 bytes in 1 block, direct" in done.stderr


def preload(hunter: Hunter, options: str) -> dict[str, str]:
    return {"LD_PRELOAD": str(hunter.build / "libdustpan.so"), "DUSTPAN_OPTIONS": options}


@pytest.mark.parametrize("row, status", ENDINGS)
def test_with_bare_preload(hunter: Hunter, row: str, status: int) -> None:
    done = hunter.run(hunter.program("endings"), row, **preload(hunter, "mode=leaks,json=r.json"))
    assert (done.returncode, done.stdout) == (status, "out\n")
    assert "leaked 100 bytes" in done.stderr
    assert amount(hunter.read("r.json"), "direct") == (100, 1)
    assert "from lose (rows.h:" in hunter("report", "r.json").stdout


def test_bare_preload_names_functions_and_sets_the_status(hunter: Hunter) -> None:
    variables = preload(hunter, "mode=leaks,json=r.json,error-exitcode=9")
    done = hunter.run(hunter.program("endings"), "by_return", **variables)
    assert (done.returncode, done.stdout) == (9, "out\n")
    assert functions(hunter.read("r.json")["leaks"]["sites"][0])[0].startswith("lose")


@needs_root
def test_from_another_network_namespace(hunter: Hunter) -> None:
    done = hunter("leaks", hunter.program("endings"), "without_network")
    if done.returncode == 99:
        pytest.skip("needs permission to unshare")
    assert "leaked 100 bytes" in done.stderr


@pytest.mark.parametrize("command", ["kill -9 $$", "exec env -i /bin/true"])
def test_no_check_is_not_no_leaks(hunter: Hunter, command: str) -> None:
    done = hunter("leaks", "--json=r.json", "sh", "-c", command)
    assert "not checked" in done.stderr and "no leaks" not in done.stderr
    leaks = hunter.read("r.json")["leaks"]
    assert (leaks["checked"], leaks["direct"]) == (False, None)
    assert "not checked" in hunter("report", "r.json").stdout


def test_killed_with_bare_preload(hunter: Hunter) -> None:
    hunter.run(hunter.program("endings"), "by_sigkill", **preload(hunter, "mode=leaks,json=r.json"))
    assert "not checked" in hunter("report", "r.json").stdout


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1])
def test_signals_reach_the_program(hunter: Hunter, number: int) -> None:
    command = [hunter.dustpan, "leaks", hunter.program("endings"), "waiting_for_signal"]
    with hunter.started("env", "--default-signal", *command) as launcher:
        assert launcher.stdout and launcher.stdout.readline() == "out\n"
        time.sleep(0.1)  # until it waits: in between, any register may be live
        launcher.send_signal(number)
        assert "leaked 100 bytes" in launcher.communicate(timeout=20)[1]
    assert launcher.returncode == -number


def test_killing_the_launcher_kills_the_program(hunter: Hunter) -> None:
    command = [hunter.dustpan, "leaks", hunter.program("endings"), "waiting_for_signal"]
    with hunter.started(*command) as launcher:
        assert launcher.stdout and launcher.stdout.readline() == "out\n"
        launcher.kill()
        assert launcher.communicate(timeout=20) == ("", "")


def test_launcher_does_not_hold_pipes_open(hunter: Hunter) -> None:
    with hunter.started(hunter.dustpan, "leaks", "sh", "-c", "exec >&-; read line") as launcher:
        assert launcher.stdout and launcher.stdout.read() == ""
        assert launcher.poll() is None


def test_child_does_not_repeat_its_parents_leaks(hunter: Hunter) -> None:
    done = hunter("leaks", "--json=r.%p.json", hunter.program("endings"), "with_child")
    assert done.stderr.count("dustpan:") == 1
    assert "2 processes leaked 130 bytes" in done.stderr
    reports = [hunter.read(path.name) for path in hunter.folder.glob("r.*.json")]
    assert sorted(amount(report, "direct") for report in reports) == [(30, 1), (100, 1)]


def test_json_is_the_launched_process_with_its_descendants(hunter: Hunter) -> None:
    report = hunter.hunt(hunter.program("endings"), "with_child")
    assert amount(report, "direct") == (100, 1)
    assert amount(report["descendants"], "direct") == (30, 1)
    assert "2 processes leaked 130 bytes" in hunter("report", "report.json").stdout


def test_filter_by_program(hunter: Hunter) -> None:
    kinds, shop = hunter.program("kinds"), hunter.program("shop")
    script = f"{kinds} one_block; {shop}; {kinds} one_block; true"
    report = hunter.hunt("--only=ki*", "sh", "-c", script)
    assert [(site["bytes"], site["blocks"]) for site in report["leaks"]["sites"]] == [(26, 2)]
    assert len(report["processes"]) == 2
    assert "no process matches" in hunter("leaks", "--only=typo", "sh", "-c", script).stderr
    hunter.hunt("sh", "-c", script)
    assert "leaked 561 bytes" in hunter("report", "report.json", "--only=shop").stdout


def test_descendant_that_outlives_the_launcher(hunter: Hunter) -> None:
    os.mkfifo(hunter.folder / "go")
    late = f"echo ready; read line < go; exec {hunter.program('kinds')} one_block"
    script = f"(sh -c '{late}' 2> /dev/null &) | read line"
    with hunter.started(hunter.dustpan, "leaks", "--json=r.%p.json", "sh", "-c", script) as launcher:
        assert "still running" in launcher.communicate(timeout=20)[1]
        (hunter.folder / "go").write_text("\n")
        deadline = time.monotonic() + 20
        while "leaked 13 bytes" not in hunter("report", *hunter.folder.glob("r.*.json")).stdout:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_launcher_without_standard_streams(hunter: Hunter) -> None:
    hunter.write("r.json", "an older report")
    script = "test ! -e /proc/$$/fd/0 && test ! -e /proc/$$/fd/2"
    hunter.must("sh", "-c", f"'{hunter.dustpan}' leaks --json=r.json sh -c '{script}' <&- 2>&-")
    assert hunter.read("r.json")["event"] == "exit"


def test_report_folder_vanishes(hunter: Hunter) -> None:
    (hunter.folder / "out").mkdir()
    done = hunter("leaks", "--json=out/r.json", "sh", "-c", "rmdir out; exit 7")
    assert done.returncode == 7
    assert "cannot write out/r.json" in done.stderr
