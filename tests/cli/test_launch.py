"""Starting programs, and refusing to."""

import os
import shutil
import tempfile

import pytest

from hunter import REPOSITORY, Hunter, needs_root

each_launcher = pytest.mark.parametrize("command", ["run", "leaks", "assess"])

HAS_LIBRARY = ["grep", "-c", "-m1", "libdustpan", "/proc/self/maps"]


def test_run_is_silent_and_keeps_the_pid(hunter: Hunter) -> None:
    with hunter.started(hunter.dustpan, "run", "sh", "-c", "echo $$; exit 7") as process:
        assert process.communicate() == (f"{process.pid}\n", "")
    assert process.returncode == 7


@each_launcher
def test_arguments_after_the_program_are_its_own(hunter: Hunter, command: str) -> None:
    done = hunter(command, "--depth", "9", "printf", "[%s]", "--help", "--", "", "a b")
    assert done.stdout == "[--help][--][][a b]"


@each_launcher
def test_signal_state_is_inherited(hunter: Hunter, command: str) -> None:
    before = ["env", "--ignore-signal=CHLD,INT", "--block-signal=USR1"]
    show = ["grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"]
    assert hunter.must(*before, hunter.dustpan, command, *show) == hunter.must(*before, *show)


@pytest.mark.parametrize(
    "words, messages",
    [
        (["run", "--max-hep=1g"], ["--max-hep", "--max-heap"]),
        (["run", "--max-heap=12q"], ["12q", "12m"]),
        (["run", "--free=honour"], ["honour", "honor?"]),
        (["run", "--min-heap=2g", "--max-heap=1g"], ["larger than"]),
        (["run", "--suppressions=x"], ["does not apply"]),
        (["run", "--log", "/bin/sh"], ["needs a value"]),
        (["run", "--json=no/folder/r.json"], ["no/folder/r.json", "No such file"]),
        (["leaks", "--json=."], ["Is a directory"]),
        (["leaks", "--folded=/proc/version/x"], ["--folded"]),
        (["leaks", "--baseline=missing.json"], ["missing.json"]),
        (["run", "--html=no/folder/r.html"], ["--html", "No such file"]),
        (["assess", "--html=."], ["--html", "Is a directory"]),
        (["assess", "--log=."], ["--log", "Is a directory"]),
        (["assess", "--compare=yes"], ["takes no value"]),
        (["assess", "--compar"], ["did you mean --compare?"]),
        (["assess", "--free=ignore"], ["does not apply"]),
        (["leeks"], ["did you mean leaks?"]),
    ],
)
def test_mistake_stops_the_launch(hunter: Hunter, words: list[str], messages: list[str]) -> None:
    done = hunter(*words, "--", "echo", "started")
    assert (done.returncode, done.stdout) == (125, "")
    assert all(message in done.stderr for message in messages), done.stderr


def test_environment_comes_before_flags(hunter: Hunter) -> None:
    hunter("run", "--json=flag.json", "true", DUSTPAN_OPTIONS="json=unused.json,log=used.log")
    assert sorted(os.listdir(hunter.folder)) == ["flag.json", "used.log"]
    assert hunter("run", "true", DUSTPAN_OPTIONS="max-heap=lots").returncode == 125


def test_awkward_file_names(hunter: Hunter) -> None:
    (hunter.folder / "100%p").mkdir()
    script = f"cd 100%p; exec '{hunter.dustpan}' run '--json=a, b\\c=d' sh -c 'cd /; exec true'"
    hunter.must("sh", "-c", script)
    assert hunter.read("100%p/a, b\\c=d")["event"] == "exit"


@needs_root
def test_files_survive_dropping_root_and_then_exec(hunter: Hunter) -> None:
    with tempfile.TemporaryDirectory() as public:
        os.chmod(public, 0o755)
        for path in (hunter.dustpan, hunter.build / "libdustpan.so", hunter.program("kinds")):
            shutil.copy(path, public)
        outputs = ["--json=r.json", "--log=gc.log", "--torture=2"]
        drop = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "env"]
        done = hunter.run(f"{public}/dustpan", "run", *outputs, *drop, f"{public}/kinds", "list")
    assert (done.returncode, done.stderr) == (0, "")
    report = hunter.read("r.json")
    assert (report["program"], report["event"]) == ("kinds", "exit")
    last_line = (hunter.folder / "gc.log").read_text().splitlines()[-1]
    assert last_line.startswith(f"gc={report['gc']['major'] + report['gc']['minor']} ")


@each_launcher
@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_planted_link_is_refused(hunter: Hunter, command: str, link: str) -> None:
    precious = hunter.write("precious", "intact")
    getattr(hunter.folder / "r.json", link)(precious)
    assert hunter(command, "--json=r.json", "true").returncode == 125
    assert precious.read_text() == "intact"


@each_launcher
@pytest.mark.parametrize(
    "content, mode, status, message",
    [
        (None, 0, 127, "no such program"),
        ("echo", 0o644, 126, "Permission denied"),
        (b"\x01\x00\x02junk", 0o755, 126, "Exec format error"),
        (b"\x7fELF\x02\x01\x01\x00", 0o755, 126, "Exec format error"),
        ("#!/no/such/shell\n", 0o755, 126, "its interpreter /no/such/shell"),
        ("#!/bin/sh\r\n", 0o755, 126, "carriage return"),
    ],
)
def test_program_that_cannot_run(
    hunter: Hunter, command: str, content: str | bytes | None, mode: int, status: int, message: str
) -> None:
    if content:
        hunter.write("program", content, mode)
    done = hunter(command, "./program")
    assert done.returncode == status and message in done.stderr
    assert "no leaks" not in done.stderr


@pytest.mark.parametrize("first_line", ["#!/bin/sh", "#!/usr/bin/env bash", ""])
def test_scripts_run(hunter: Hunter, first_line: str) -> None:
    hunter.write("script", f"{first_line}\ngrep -c -m1 libdustpan /proc/$$/maps\n", 0o755)
    assert hunter("run", "./script").stdout == "1\n"


MAIN = "int main(void) { return 0; }"
OWN_MALLOC = "void *malloc(unsigned long n) { static char heap[9999]; return heap; }" + MAIN


@each_launcher
@pytest.mark.parametrize(
    "source, flags, message",
    [
        (MAIN, "-static", "statically linked"),
        (MAIN, "-static-pie", "statically linked"),
        ("void _start(void) {}", "-m32 -nostdlib", "32-bit"),
        (OWN_MALLOC, "-s", "its own malloc"),
        (MAIN, "-fsanitize=address", "its own malloc"),
    ],
)
def test_program_out_of_reach(hunter: Hunter, command: str, source: str, flags: str, message: str) -> None:
    hunter.write("main.c", source)
    hunter.must("gcc", "main.c", "-o", "program", *flags.split())
    hunter.write("script", "#!./program\n", 0o755)
    for name in ("./program", "./script"):
        done = hunter(command, name)
        assert done.returncode == 126 and "cannot act on" in done.stderr and message in done.stderr


@needs_root
def test_setuid_program(hunter: Hunter) -> None:
    if os.statvfs(hunter.folder).f_flag & os.ST_NOSUID:
        pytest.skip("needs a file system that honours setuid")
    program = shutil.copy("/bin/true", hunter.folder)
    shutil.chown(program, "nobody")
    os.chmod(program, 0o4755)
    done = hunter("run", program)
    assert done.returncode == 126 and "setuid" in done.stderr


@pytest.mark.parametrize("program", ["bash", "redis-server"])
def test_programs_with_allocators_of_their_own_in_other_builds(hunter: Hunter, program: str) -> None:
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    hunter.must(hunter.dustpan, "run", "--json=r.json", program, "--version")
    assert hunter.read("r.json")["gc"]["peak_heap_bytes"] > 0


def test_install_into_a_folder_with_a_space(hunter: Hunter) -> None:
    prefix = hunter.folder / "my tools"
    targets = ["-o", "all", "install", f"BUILD={hunter.build}", f"PREFIX={prefix}"]
    hunter.must("make", "-C", REPOSITORY, *targets)
    assert hunter.must(prefix / "bin/dustpan", "run", *HAS_LIBRARY) == "1\n"
    assert r"\-\-max\-heap=SIZE" in (prefix / "share/man/man1/dustpan.1").read_text()
    (prefix / "lib/libdustpan.so").unlink()
    done = hunter.run(prefix / "bin/dustpan", "run", "true")
    assert done.returncode == 125 and "cannot find libdustpan.so" in done.stderr


def test_launch_within_a_launch(hunter: Hunter) -> None:
    done = hunter("run", hunter.dustpan, "leaks", hunter.program("kinds"), "one_block")
    assert "leaked 13 bytes" in done.stderr


def test_help(hunter: Hunter) -> None:
    assert "  --compare\n" in hunter.must(hunter.dustpan, "assess", "--help")
    assert "--max-heap=SIZE" in hunter.must(hunter.dustpan, "--help")
    text = hunter.must(hunter.dustpan, "leaks", "--help")
    assert "--suppressions=FILE" in text and "--max-heap" not in text
    assert hunter().returncode == hunter("run").returncode == 125


def test_options_page_is_current(hunter: Hunter) -> None:
    page = (REPOSITORY / "docs/options.md").read_text()
    assert page.endswith(hunter.must(hunter.dustpan, "help", "markdown")), "run make options-page"


def test_doctor_agrees_with_the_collector(hunter: Hunter) -> None:
    lines = hunter.must(hunter.dustpan, "doctor").splitlines()
    tracking = next(line for line in lines if line.startswith("write tracking")).split()[2]
    leaker = [hunter.program("kinds"), "list"]
    hunter.must(hunter.dustpan, "run", "--json=r.json", "--tracking=on", "--torture=2", *leaker)
    assert hunter.read("r.json")["gc"]["write_tracking"] == (tracking == "yes")


KILL_FOR_USERFAULTFD = """
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int count, char **arguments)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_userfaultfd, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
    return execv(arguments[1], arguments + 1);
}
"""


def test_doctor_in_a_sandbox(hunter: Hunter) -> None:
    hunter.write("sandbox.c", KILL_FOR_USERFAULTFD)
    hunter.must("gcc", "sandbox.c", "-o", "sandbox")
    text = " ".join(hunter.must("./sandbox", hunter.dustpan, "doctor").split())
    assert "free of seccomp no" in text and "write tracking no only full collections" in text
