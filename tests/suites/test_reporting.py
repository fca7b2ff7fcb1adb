"""--log, --json and bare LD_PRELOAD, and what they must not disturb."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import MB, Launcher, Outcome

ENDINGS = {
    "by_return": 0,
    "by_status_3": 3,
    "by_underscore_exit": 0,
    "closing_streams": 0,
    "in_another_folder": 0,
    "by_abort": 128 + signal.SIGABRT,
}


def preload(dustpan: Launcher, options: str, *command: str | Path) -> Outcome:
    variables = [f"LD_PRELOAD={dustpan.product}/libdustpan.so", f"DUSTPAN_OPTIONS={options}"]
    return dustpan.run_plain(["env", *variables, *command])


def leaker(dustpan: Launcher) -> list[str | Path]:
    """Leaks 128 MB, and prints its pid."""
    return [dustpan.program("ending"), "by_return"]


@pytest.mark.both_modes
def test_json_has_the_gc_fields(dustpan: Launcher) -> None:
    outcome = dustpan.run(leaker(dustpan)).collected_quietly()
    report = outcome.reports[int(outcome.stdout)]
    gc = report["gc"]
    assert (report["schema"], report["mode"], report["pid"]) == (1, "run", int(outcome.stdout))
    assert "by_return" in report["command"]
    assert gc["major"] >= 1 and gc["minor"] >= 0 and gc["skipped"] == 0
    assert 0 < gc["pause_max_ms"] <= gc["pause_total_ms"]
    assert 32 * MB <= gc["peak_heap_bytes"] <= 128 * MB
    assert 32 * MB <= gc["reclaimed_bytes"] <= 160 * MB
    assert gc["copied_bytes"] >= 0 and gc["relocated_bytes"] == 0
    assert isinstance(gc["write_tracking"], bool)


@pytest.mark.parametrize("ending", ENDINGS)
def test_report_output_and_status_survive_the_ending(dustpan: Launcher, ending: str) -> None:
    outcome = dustpan.run([dustpan.program("ending"), ending], "json=relative.json")
    report = json.loads(dustpan.read("relative.json"))
    assert (outcome.status, outcome.stderr) == (ENDINGS[ending], "")
    assert report["pid"] == int(outcome.stdout)
    assert report["gc"]["reclaimed_bytes"] > 0


def test_json_is_the_launched_process_alone(dustpan: Launcher) -> None:
    script = f"echo $$; {dustpan.program('ending')} by_return >/dev/null; true"
    outcome = dustpan.run(["bash", "-c", script], "json=one.json").succeeded()
    assert json.loads(dustpan.read("one.json"))["pid"] == int(outcome.stdout)


def test_each_process_reports_with_percent_p(dustpan: Launcher) -> None:
    once = f"{dustpan.program('ending')} by_return"
    outcome = dustpan.run(["bash", "-c", f"{once}; {once}; true"]).collected_quietly()
    assert len(outcome.reports) == 3
    for pid in outcome.stdout.split():
        assert outcome.reports[int(pid)]["gc"]["reclaimed_bytes"] > 0


def test_log_has_a_line_for_each_collection(dustpan: Launcher) -> None:
    outcome = dustpan.run(leaker(dustpan), "log=gc.log").collected_quietly()
    lines = dustpan.read("gc.log").splitlines()
    assert len(lines) == outcome.collections
    for word in ("allocation", "pause", "before", "after"):
        assert word in lines[0]
    assert sum("minor" in line for line in lines) == outcome.total("minor")


def test_log_never_writes_to_a_reused_descriptor(dustpan: Launcher) -> None:
    case = dustpan.build / "tests/conformance/calm/closefrom"
    outcome = dustpan.run([case], "log=gc.log").collected_quietly()
    assert len(dustpan.read("gc.log").splitlines()) == outcome.collections


@pytest.mark.parametrize("option", ["log", "json"])
@pytest.mark.parametrize("path", ["/dev/full", "no/such/folder/file"])
def test_unwritable_file_does_not_stop_the_program(
    dustpan: Launcher, option: str, path: str
) -> None:
    outcome = preload(dustpan, f"{option}={path}", dustpan.program("steady_leak"), "medium")
    assert outcome.succeeded().peak_mb < 64
    assert len(outcome.messages) == 1
    assert path in outcome.messages[0]


def test_log_past_the_file_size_limit_does_not_kill(dustpan: Launcher) -> None:
    command = ["prlimit", "--fsize=300", dustpan.program("steady_leak"), "medium"]
    assert preload(dustpan, "log=gc.log", *command).succeeded().peak_mb < 64


@pytest.mark.parametrize("option", ["log", "json"])
def test_planted_link_is_not_followed(dustpan: Launcher, option: str) -> None:
    (dustpan.folder / "precious").write_text("intact")
    (dustpan.folder / "link").symlink_to("precious")
    assert preload(dustpan, f"{option}=link", *leaker(dustpan)).succeeded().messages
    assert dustpan.read("precious") == "intact"


@pytest.mark.both_modes
def test_bare_preload(dustpan: Launcher) -> None:
    options = ",".join([*dustpan.setting.options(), "json=report.%p.json", "min-heap=64M"])
    outcome = preload(dustpan, options, dustpan.program("steady_heap")).succeeded()
    assert not outcome.messages
    assert (outcome.total("reclaimed_bytes") > 512 * MB) == (dustpan.setting.free == "ignore")


def test_bare_preload_needs_no_options(dustpan: Launcher) -> None:
    outcome = preload(dustpan, "", dustpan.program("steady_leak"), "mixed").succeeded()
    assert outcome.stderr == ""
    assert outcome.peak_mb <= 24


@pytest.mark.parametrize(
    "options, named", [("max-haep=1g", ["max-haep", "max-heap"]), ("min-heap=12q", ["12q"])]
)
def test_bare_preload_names_a_bad_option(dustpan: Launcher, options: str, named: list[str]) -> None:
    outcome = preload(dustpan, options, "true")
    assert outcome.messages
    for word in named:
        assert word in outcome.messages[0]


def test_jemalloc_settings_are_not_ours(dustpan: Launcher) -> None:
    setting = "MALLOC_CONF=stats_print:true,background_thread:true,abort_conf:true,nonsense:1"
    case = dustpan.build / "tests/conformance/calm/no_traces"
    assert dustpan.run(["env", setting, case]).collected_quietly().stderr == ""


def test_options_are_ignored_in_a_setuid_program(dustpan: Launcher) -> None:
    if os.geteuid() or os.statvfs(dustpan.folder).f_flag & os.ST_NOSUID:
        pytest.skip("needs permission to run a setuid program")
    # The loader ignores LD_PRELOAD here, so the program is linked with the library instead.
    shutil.copy(dustpan.product / "libdustpan.so", dustpan.folder)
    (dustpan.folder / "main.c").write_text("int main(void) { return 0; }")
    link = ["-L.", "-Wl,--no-as-needed", "-ldustpan", f"-Wl,-rpath,{dustpan.folder}"]
    dustpan.run_plain(["gcc", "main.c", "-o", "linked", *link]).succeeded()
    command = ["env", "DUSTPAN_OPTIONS=json=report.%p.json", "./linked"]
    assert dustpan.run_plain(command).succeeded().reports
    shutil.chown(dustpan.folder / "linked", "nobody")
    (dustpan.folder / "linked").chmod(0o4755)
    assert not dustpan.run_plain(command).succeeded().reports
