"""Asking running processes."""

import contextlib
import re
import signal
import subprocess
from collections.abc import Iterator

import pytest

from hunter import REPOSITORY, Hunter, amount, functions, needs_root

Process = subprocess.Popen[str]


def tell(process: Process, line: str) -> None:
    assert process.stdin and process.stdout
    print(line, file=process.stdin, flush=True)
    assert process.stdout.readline() == "done\n"


@contextlib.contextmanager
def grower(hunter: Hunter, *words: str) -> Iterator[Process]:
    with hunter.started(hunter.dustpan, *words, hunter.program("grower")) as process:
        assert process.stdout and process.stdout.readline() == "done\n"
        yield process
        # It ends with 99 if a request interrupted its wait.
        process.communicate(timeout=20)
        assert process.returncode == 0


@pytest.mark.parametrize(
    "place, root",
    [("global", "global cache in grower"), ("stack", "of thread"), ("mapping", "a mapping of")],
)
def test_reachable_growth_and_its_root(hunter: Hunter, place: str, root: str) -> None:
    with grower(hunter, "leaks") as process:
        tell(process, "lost 900")
        tell(process, f"{place} 10")
        hunter.must(hunter.dustpan, "snapshot", process.pid, "--json=old.json")
        tell(process, f"{place} 50")
        hunter.must(hunter.dustpan, "snapshot", process.pid, "--json=new.json")
    text = hunter.must(hunter.dustpan, "report", "new.json", "--since=old.json", "--json=g.json")
    growth = hunter.read("g.json")["growth"]
    assert [(site["bytes"], site["kind"]) for site in growth] == [
        (50000, "reachable"),
        (800, "reachable"),
    ]
    assert functions(growth[0])[:3] == ["make_payload", "extend", "main"]
    assert re.search(f"held by .*{root}.*\n    -> a block from extend", text)


def test_chain_through_interior_pointers(hunter: Hunter) -> None:
    with grower(hunter, "leaks") as process:
        tell(process, "member 100")
        text = hunter.must(hunter.dustpan, "snapshot", process.pid)
    assert re.search(r"6400 bytes in 100 blocks, possible.*\n.*\n.*\n  held by global by_m", text)


def test_snapshot_of_busy_threads_has_no_false_leaks(hunter: Hunter) -> None:
    with grower(hunter, "leaks") as process:
        tell(process, "threads 3")
        words = ["--every=0.01", "--count=25", "--json=s.%n.json"]
        hunter.must(hunter.dustpan, "snapshot", process.pid, *words)
    for number in range(1, 26):
        report = hunter.read(f"s.{number}.json")
        assert amount(report, "direct") == amount(report, "indirect") == (0, 0)


def test_periodic_snapshots_end_with_the_process(hunter: Hunter) -> None:
    with contextlib.ExitStack() as stack:
        with grower(hunter, "leaks") as process:
            words = ["snapshot", str(process.pid), "--every=0.05"]
            watcher = stack.enter_context(hunter.started(hunter.dustpan, *words))
            assert watcher.stdout and watcher.stdout.readline().startswith("dustpan: ")
            tell(process, "global 7")
            assert any("grew by" in line for line in watcher.stdout)
        assert "has ended" in watcher.communicate(timeout=20)[1]
        assert watcher.returncode == 0


def test_stats_and_collect(hunter: Hunter) -> None:
    with grower(hunter, "run", "--min-heap=1g", "--probation=0") as process:
        tell(process, "lost 20000")
        assert re.search(r"major +0\n", hunter.must(hunter.dustpan, "stats", process.pid))
        hunter.must(hunter.dustpan, "collect", process.pid, "--json=after.json")
    gc = hunter.read("after.json")["gc"]
    assert gc["major"] == 1 and gc["reclaimed_bytes"] > 19_000_000


def test_collect_is_refused_while_hunting(hunter: Hunter) -> None:
    with grower(hunter, "leaks") as process:
        done = hunter("collect", process.pid)
    assert done.returncode == 125 and "nothing in it is reclaimed" in done.stderr


def test_run_names_the_sites_that_it_absorbs(hunter: Hunter) -> None:
    with grower(hunter, "run", "--json=r.json") as process:
        tell(process, "global 20000")
        tell(process, "threads 1")
        tell(process, "lost 400000")
        hunter.must(hunter.dustpan, "snapshot", process.pid, "--json=s.json")
    report = hunter.read("r.json")
    (site,) = report["leaks"]["sites"]
    assert functions(site)[:2] == ["make_payload", "drip"]
    assert 250e6 < site["bytes"] < 450e6
    assert "reclaimed, from make_payload (grower.c:" in hunter("report", "r.json").stdout
    assert 12e6 < amount(hunter.read("s.json"), "reachable")[0] < 30e6


@pytest.mark.parametrize("command", ["stats", "collect", "snapshot"])
def test_other_process_is_sent_nothing(hunter: Hunter, command: str) -> None:
    with hunter.started("cat") as bystander:
        done = hunter(command, bystander.pid)
        assert done.returncode == 125 and "not running under dustpan" in done.stderr
        assert bystander.communicate("alive")[0] == "alive"


@pytest.mark.parametrize("pid, message", [("0", "not a process id"), ("12x", "not a process id"), ("99999999", "no process")])
def test_bad_pid(hunter: Hunter, pid: str, message: str) -> None:
    done = hunter("stats", pid)
    assert done.returncode == 125 and message in done.stderr


@needs_root
def test_other_user_may_not_ask(hunter: Hunter) -> None:
    with grower(hunter, "run") as process, open(hunter.dustpan, "rb") as command:
        words = [f"/proc/self/fd/{command.fileno()}", "stats", str(process.pid)]
        done = subprocess.run(
            words, user="nobody", pass_fds=[command.fileno()], capture_output=True, text=True
        )
    assert (done.returncode, done.stdout) == (125, "")
    assert "its own user and root" in done.stderr


def test_stopped_process_times_out_and_survives(hunter: Hunter) -> None:
    with grower(hunter, "run") as process:
        process.send_signal(signal.SIGSTOP)
        done = hunter("stats", process.pid, "--timeout=0.3")
        process.send_signal(signal.SIGCONT)
        tell(process, "lost 1")
    assert done.returncode == 125 and "it is stopped" in done.stderr


def test_slow_leak_example(hunter: Hunter) -> None:
    text = hunter.must(REPOSITORY / "examples/find_slow_leak.sh", hunter.build)
    assert "grew by 307200 bytes at 2 sites" in text
    assert "+300000 bytes in 300 blocks, reachable, from record_history" in text
    assert re.search(r"held by global sessions.*\n    -> a block from open_session", text)
