"""The pages and timelines that the library writes."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from hunter import Hunter, Json, amount, needs_root


def embedded(page: str | Path) -> Json:
    text = page if isinstance(page, str) else page.read_text()
    assert text.startswith("<!DOCTYPE html>") and text.endswith("</html>\n")
    (report,) = re.findall(r'id="report">([^<]*)</script>', text)
    return json.loads(report)


def preload(hunter: Hunter, options: str) -> dict[str, str]:
    return {"LD_PRELOAD": str(hunter.build / "libdustpan.so"), "DUSTPAN_OPTIONS": options}


@pytest.mark.parametrize(("row", "event"), [("by_sigterm", "signal"), ("by_sigkill", "start")])
def test_page_of_a_program_that_is_killed(hunter: Hunter, row: str, event: str) -> None:
    hunter("run", "--html=page.html", hunter.program("endings"), row)
    assert embedded(hunter.folder / "page.html")["event"] == event


def test_each_process_has_its_page(hunter: Hunter) -> None:
    hunter.run(hunter.program("endings"), "with_child", **preload(hunter, "mode=leaks,html=%p.html"))
    reports = {int(path.stem): embedded(path) for path in hunter.folder.glob("*.html")}
    assert sorted(amount(report, "direct") for report in reports.values()) == [(30, 1), (100, 1)]
    assert all(report["pid"] == pid for pid, report in reports.items())


def test_relative_name_outlasts_cd_and_exec(hunter: Hunter) -> None:
    (hunter.folder / "below").mkdir()
    hunter.run("sh", "-c", "cd below; (sleep 0); exec true", **preload(hunter, "html=page.html"))
    assert embedded(hunter.folder / "page.html")["program"] == "true"
    assert os.listdir(hunter.folder / "below") == []


def test_stream_gets_one_page(hunter: Hunter) -> None:
    assert embedded(hunter.must(hunter.dustpan, "run", "--html=/dev/stdout", "true"))["event"] == "exit"


def test_full_disk_does_not_stop_the_program(hunter: Hunter) -> None:
    done = hunter.run("sh", "-c", "exit 7", **preload(hunter, "html=/dev/full"))
    assert done.returncode == 7 and done.stderr.count("cannot write /dev/full") == 1


@needs_root
def test_page_survives_dropping_root_and_then_exec(hunter: Hunter) -> None:
    with tempfile.TemporaryDirectory() as public:
        os.chmod(public, 0o755)
        for path in (hunter.dustpan, hunter.build / "libdustpan.so"):
            shutil.copy(path, public)
        drop = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "env"]
        done = hunter.run(f"{public}/dustpan", "run", "--html=page.html", *drop, "true")
    assert (done.returncode, done.stderr) == (0, "")
    assert embedded(hunter.folder / "page.html")["program"] == "true"


def test_long_timeline_is_thinned_and_keeps_its_extremes(hunter: Hunter) -> None:
    work = "local t = {} for i = 1, 3000 do t[i] = i == 1500 and #string.rep('x', 20000000) or {} end"
    hunter.must(hunter.dustpan, "run", "--json=r.json", "--log=gc.log", "--torture=1", "lua5.4", "-e", work)
    timeline = hunter.read("r.json")["timeline"]
    lines = (hunter.folder / "gc.log").read_text().splitlines()
    log = [dict(pair.split("=") for pair in line.split()) for line in lines]
    assert len(log) > 1024 and 32 < len(timeline) <= 512
    for entry in timeline:
        merged, log = log[: entry["count"]], log[entry["count"] :]
        assert entry["before"] == max(int(line["before"]) for line in merged)
        assert entry["pause_ms"] == pytest.approx(max(float(line["pause_ms"]) for line in merged), abs=0.0011)
    assert log == []
    times = [entry["time_ms"] for entry in timeline]
    assert times == sorted(times)


def test_child_starts_its_own_timeline(hunter: Hunter) -> None:
    hunter.must(hunter.dustpan, "run", "--json=%p.json", "--torture=20", "perl", "-e", "fork and wait")
    reports = [hunter.read(path.name) for path in hunter.folder.glob("*.json")]
    counts = [sum(entry["count"] for entry in report["timeline"]) for report in reports]
    assert counts == [report["gc"]["minor"] + report["gc"]["major"] for report in reports]
    assert len(counts) == 2 and max(counts) > 10


def test_page_names_each_frame_once(hunter: Hunter) -> None:
    hunter.run(hunter.program("endings"), "by_abort", **preload(hunter, "mode=leaks,html=page.html"))
    leaks = embedded(hunter.folder / "page.html")["leaks"]
    assert leaks["frame_table"][leaks["sites"][0]["frames"][0]]["function"].startswith("lose")
