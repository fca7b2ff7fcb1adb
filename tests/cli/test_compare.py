"""`dustpan assess --compare`."""

import os
import pty
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

from hunter import ENVIRONMENT, TIMEOUT_SECONDS, Hunter, Json, Word

COMPARE = ["assess", "--json=r.json", "--compare"]
MIB = 1 << 20


def comparison(hunter: Hunter) -> Json:
    return hunter.read("r.json")["assessment"]["comparison"]


def lines(hunter: Hunter, name: str) -> list[str]:
    path = hunter.folder / name
    return path.read_text().splitlines() if path.exists() else []


def test_both_reruns_are_measured(hunter: Hunter) -> None:
    done = hunter(*COMPARE, "sh", "-c", "$0 safe; echo noise >&2; exit 4", hunter.program("assessed"))
    assert (done.stdout, done.stderr.count("noise\n"), done.returncode) == ("done\n", 1, 4)
    result = comparison(hunter)
    assert result["output_matched"] and result["status_matched"] and result["ignore"]["status"] == 4
    assert 0 < result["ignore"]["gc_time_percent"] < 100 and result["glibc"]["seconds"] > 0
    assert result["ignore"]["peak_memory_bytes"] > result["ignore"]["peak_heap_bytes"] > MIB
    assert "measured in reruns" in done.stderr
    assert done.stderr.endswith(hunter.must(hunter.dustpan, "report", "r.json"))


def test_reruns_get_the_policy_and_leave_the_files_alone(hunter: Hunter) -> None:
    script = 'echo "$DUSTPAN_OPTIONS;$LD_PRELOAD" | tee -a seen'
    hunter(*COMPARE, "--min-heap=9m", "--log=gc.log", "sh", "-c", script)
    _, glibc, ignore = lines(hunter, "seen")
    assert glibc == ";" and "gc.log" not in ignore
    assert all(part in ignore for part in ("mode=run", "free=ignore", "min-heap=9m", "libdustpan"))
    assert not comparison(hunter)["output_matched"]


def test_launcher_does_not_inflate_the_peak(hunter: Hunter) -> None:
    """Only the first run starts processes, whose long reports the launcher keeps."""
    script = "[ -e first ] && exit; : >first; for n in $(seq 200); do /bin/true $0; done"
    hunter(*COMPARE, "sh", "-c", script, "\1" * 8000)
    assert comparison(hunter)["glibc"]["peak_memory_bytes"] < 4 * MIB


@pytest.mark.parametrize(
    "shell, reader, expected",
    [
        ("{ read first; @; } <numbers", "wc -l", "99999"),
        ("cat numbers | @", "wc -l", "100000"),
        ("yes | @", "head -n 200000 | wc -l", "200000"),
        ("@ </dev/null", "wc -l", "0"),
        ("@ <&-", "[ -e /proc/self/fd/0 ] || echo closed", "closed"),
        ("@", "timeout 0.1 cat; echo $?", "124"),
    ],
    ids=["file", "pipe", "endless", "null", "closed", "idle"],
)
def test_every_run_has_the_same_input(hunter: Hunter, shell: str, reader: str, expected: str) -> None:
    hunter.write("numbers", "".join(f"{number}\n" for number in range(100000)))
    command = shlex.join([str(hunter.dustpan), *COMPARE, "sh", "-c", f"{{ {reader}; }} >>seen"])
    with hunter.started("sh", "-c", shell.replace("@", command)) as process:
        assert process.wait(TIMEOUT_SECONDS) == 0
    assert lines(hunter, "seen") == [expected] * 3


def test_typed_input_is_replayed(hunter: Hunter) -> None:
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"typed\n\4")
    command: list[Word] = [hunter.dustpan, *COMPARE, "sh", "-c", "cat >>seen"]
    subprocess.run(list(map(str, command)), stdin=terminal, cwd=hunter.folder, env=ENVIRONMENT, check=True, timeout=TIMEOUT_SECONDS)
    os.close(keyboard)
    os.close(terminal)
    assert lines(hunter, "seen") == ["typed"] * 3


@pytest.mark.parametrize("failure, message", [("crash", "ended by signal 6"), ("hang", "hung, and was killed")])
def test_unsafe_program_fails_in_the_rerun_alone(hunter: Hunter, failure: str, message: str) -> None:
    done = hunter(*COMPARE, hunter.program("assessed"), "unsafe", failure)
    assert (done.stdout, done.returncode) == ("done\n", 0)
    assert done.stderr.startswith("dustpan: unsafe") and message in done.stderr
    result = comparison(hunter)
    assert (result["glibc"]["status"], result["output_matched"], result["status_matched"]) == (0, False, False)


def is_running(pid: str) -> bool:
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


@pytest.mark.parametrize("run", [1, 2, 3])
def test_interrupt_ends_it_all(hunter: Hunter, run: int) -> None:
    script = f"echo >>runs; [ $(wc -l <runs) = {run} ] || exit; sh -c 'echo $$ >pid; exec sleep 60'; true"
    words = [*COMPARE, "--error-exitcode=9", "--fail-on=inconclusive"]
    with hunter.started("env", "--default-signal=INT", hunter.dustpan, *words, "sh", "-c", script) as launcher:
        while not lines(hunter, "pid") and launcher.poll() is None:
            time.sleep(0.01)
        os.killpg(launcher.pid, signal.SIGINT)
        stderr = launcher.communicate(timeout=TIMEOUT_SECONDS)[1]
        time.sleep(0.2)
        assert not is_running(lines(hunter, "pid")[0])
    assert (launcher.returncode, len(lines(hunter, "runs"))) == (-signal.SIGINT, run)
    assert "nothing was compared" in stderr and "dustpan: inconclusive" in stderr
    assert "comparison" not in hunter.read("r.json")["assessment"]


def test_input_that_cannot_be_kept(hunter: Hunter) -> None:
    done = hunter(*COMPARE, "echo", "started", TMPDIR="/no/such/folder")
    assert (done.returncode, done.stdout) == (125, "") and "/no/such/folder" in done.stderr
    command = shlex.join([str(hunter.dustpan), "assess", "--compare", "wc", "-l"])
    done = hunter.run("sh", "-c", f"ulimit -f 8; seq 100000 | {command}")
    assert done.stdout == "100000\n" and "cannot keep standard input" in done.stderr
