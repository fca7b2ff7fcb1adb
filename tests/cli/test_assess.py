"""`dustpan assess` as a launcher: statuses, trees, files, and asking an assessed process."""

import os
import signal
import subprocess

import pytest

from hunter import Hunter, Json, Word, functions


def assess(hunter: Hunter, *words: Word) -> tuple[subprocess.CompletedProcess[str], Json]:
    done = hunter("assess", "--json=r.json", *words)
    report = hunter.read("r.json")
    assert f"dustpan: {report['assessment']['verdict']}:" in done.stderr
    assert done.stderr.endswith(hunter.must(hunter.dustpan, "report", "r.json"))
    return done, report


@pytest.mark.parametrize(
    "script, verdict, statuses",
    [
        ("$0 safe", "safe", (3, 3)),
        ("echo done", "inconclusive", (3, 9)),
        ("$0 unsafe", "unsafe", (9, 9)),
        ("$0 forks", "safe", (3, 3)),
    ],
)
def test_status_behind_a_wrapper(hunter: Hunter, script: str, verdict: str, statuses: tuple[int, int]) -> None:
    command: list[Word] = ["sh", "-c", f"{script}; exit 3", hunter.program("assessed")]
    done, report = assess(hunter, *command)
    assert (done.stdout, done.returncode, report["assessment"]["verdict"]) == ("done\n", 3, verdict)
    for mildest, status in zip(("unsafe", "inconclusive"), statuses):
        assert hunter("assess", "--error-exitcode=9", f"--fail-on={mildest}", *command).returncode == status


def test_one_unsafe_process_decides(hunter: Hunter) -> None:
    done, report = assess(hunter, "sh", "-c", "$0 safe; $0 unsafe; true", hunter.program("assessed"))
    hidden = report["assessment"]["hidden"][0]
    assert (report["program"], report["assessment"]["figures_of"]["program"]) == ("sh", "assessed")
    assert "hide" in functions(hidden) and hidden["revealed_by"][0]["function"] == "reveal"
    assert "assessed.c:" in done.stderr and "which allocated most" in done.stderr
    assert report["gc"]["major"] > 0 and report["timeline"]


def test_a_file_for_each_process(hunter: Hunter) -> None:
    outputs = ["--json=%p.json", "--html=%p.html", "--log=%p.log"]
    hunter("assess", *outputs, "sh", "-c", "$0 unsafe; true", hunter.program("assessed"))
    saved = sorted(path.name for path in hunter.folder.glob("*.json"))
    assert sorted(hunter.read(name)["assessment"]["verdict"] for name in saved) == ["inconclusive", "unsafe"]
    assert len(list(hunter.folder.glob("*.html"))) == 2
    assert any("pause_ms=" in path.read_text() for path in hunter.folder.glob("*.log"))
    assert hunter("report", *saved, "--error-exitcode=9").returncode == 9


@pytest.mark.parametrize(
    "script, status, reason",
    [
        ("kill -9 $$", -signal.SIGKILL, "killed by signal 9"),
        ("$0 safe; sh -c 'kill -9 $$'; true", 0, "SIGKILL"),
        ("$0 safe; sleep 5 >&- 2>&- & sleep 0.2", 0, "still running"),
    ],
)
def test_process_that_never_reported(hunter: Hunter, script: str, status: int, reason: str) -> None:
    done, report = assess(hunter, "sh", "-c", script, hunter.program("assessed"))
    assert (done.returncode, report["assessment"]["verdict"]) == (status, "inconclusive")
    assert any("never reported" in text and reason in text for text in report["assessment"]["reasons"])


def test_verdict_fails_a_killed_program(hunter: Hunter) -> None:
    assert hunter("assess", "--error-exitcode=9", "--fail-on=inconclusive", "sh", "-c", "kill -9 $$").returncode == 9


def test_report_from_the_library_alone(hunter: Hunter) -> None:
    library = str(hunter.build / "libdustpan.so")
    hunter.run(hunter.program("assessed"), "unsafe", LD_PRELOAD=library, DUSTPAN_OPTIONS="mode=assess,json=r.json")
    text = hunter.must(hunter.dustpan, "report", "r.json")
    assert text.startswith("dustpan: unsafe") and "assessed.c:" in text
    assert text.endswith(f"dustpan leaks -- {hunter.program('assessed')} unsafe\n")


def test_recommended_line_gives_the_same_arguments(hunter: Hunter) -> None:
    arguments = ["", "a b", "it's", "$(touch x) `x` *", "\\n\"!", "new\nline'\\", "\033[2J7\udcff é", "~", "x" * 9000]
    done, report = assess(hunter, "--min-heap=1 MiB", "env", "printf", "[%s]", *arguments)
    line = report["assessment"]["recommendation"]["command"]
    assert line.isprintable() and done.stderr.endswith(f"  {line}\n")
    assert line.startswith("dustpan assess --min-heap='1 MiB' -- env printf ")
    again = hunter.run("bash", "-c", line, PATH=f"{hunter.build}:/usr/bin:/bin")
    assert again.stdout == done.stdout == "".join(f"[{word}]" for word in arguments)


@pytest.mark.parametrize("command", ["run", "leaks", "assess"])
def test_page_stays_where_it_was_named(hunter: Hunter, command: str) -> None:
    hunter.must(hunter.dustpan, command, "--html=page.html", "sh", "-c", "cd /; exec $0 safe", hunter.program("assessed"))
    assert '"assessed"' in (hunter.folder / "page.html").read_text()


@pytest.mark.parametrize("options", [[], ["--compare"]])
def test_asking_an_assessed_process(hunter: Hunter, options: list[str]) -> None:
    with hunter.started(hunter.dustpan, "assess", *options, hunter.program("assessed"), "wait") as launcher:
        assert launcher.stdout and launcher.stdout.readline() == "done\n"
        stats = " ".join(hunter.must(hunter.dustpan, "stats", launcher.pid).split())
        assert "in assess mode verdict_so_far safe" in stats
        hunter.must(hunter.dustpan, "collect", launcher.pid)
        text = hunter.must(hunter.dustpan, "snapshot", "--html=now.html", launcher.pid)
        assert text.startswith("dustpan: safe so far") and "held by global kept" in text
        assert os.path.getsize(hunter.folder / "now.html")
        assert launcher.communicate("\n")[1].startswith("dustpan: safe:")
