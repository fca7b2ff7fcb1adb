"""`dustpan report` on saved files. schema_1.json must open in every later release."""

import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

from hunter import Hunter, amount

SAVED = Path(__file__).with_name("schema_1.json")


def test_saved_report_opens(hunter: Hunter) -> None:
    assert hunter.must(hunter.dustpan, "report", SAVED).splitlines() == [
        "dustpan: shop (pid 4242) leaked 561 bytes",
        "  direct       540 bytes in 2 blocks",
        "  indirect     21 bytes in 1 block",
        "  reachable    4096 bytes in 1 block",
        "",
        "540 bytes in 2 blocks, direct, from open_basket (shop.c:12)",
        "    xmalloc  src/util.c:5",
        "    open_basket  src/shop.c:12",
        "",
        "21 bytes in 1 block, indirect, from libtag.so+0x1234",
        "    libtag.so+0x1234  build id 0123abcd",
        "  lost with blocks from open_basket (shop.c:12)",
    ]


def test_merging_adds_up_and_saving_loses_nothing(hunter: Hunter) -> None:
    text = hunter.must(hunter.dustpan, "report", SAVED, SAVED, "--json=both.json")
    both = hunter.read("both.json")
    assert (amount(both, "direct"), len(both["leaks"]["sites"])) == ((1080, 4), 2)
    assert hunter.must(hunter.dustpan, "report", "both.json") == text


def test_json_on_standard_output(hunter: Hunter) -> None:
    done = hunter("report", SAVED, "--json=/dev/stdout", "--error-exitcode=3")
    assert (amount(json.loads(done.stdout), "indirect"), done.returncode) == ((21, 1), 3)


def test_byte_order_mark_and_crlf(hunter: Hunter) -> None:
    hunter.write("windows.json", "\ufeff" + SAVED.read_text().replace("\n", "\r\n"))
    assert hunter("report", "windows.json").stdout == hunter("report", SAVED).stdout


@pytest.mark.parametrize(
    "content, message",
    [
        ("", "is empty"),
        (SAVED.read_text()[:400], "is cut off"),
        ("==1== Memcheck, a memory error detector", "not a dustpan report"),
        ('{"name": "other", "version": 1}', "not a dustpan report"),
        ("[" * 100000, "not a dustpan report"),
        (b"\x7fELF\x00", "not UTF-8"),
        (SAVED.read_text().replace('"schema": 1', '"schema": 2'), "has schema 2"),
        (SAVED.read_text().replace('"bytes": 540', '"bytes": "many"'), '"bytes" is not'),
        (SAVED.read_text().replace("[0, 1]", "[0, 99]"), "is damaged"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_file(hunter: Hunter, content: str | bytes, message: str) -> None:
    hunter.write("bad.json", content)
    done = hunter("report", "bad.json")
    assert (done.returncode, done.stdout) == (125, "")
    assert "bad.json" in done.stderr and message in done.stderr


def test_huge_file_is_refused(hunter: Hunter) -> None:
    os.truncate(hunter.write("huge.json", "{"), 1 << 40)
    assert "larger than the limit" in hunter("report", "huge.json").stderr


def test_hostile_names_stay_text(hunter: Hunter) -> None:
    name = 'a"\\\033[2J\u009b\udcff\né'
    (hunter.folder / name).write_bytes(hunter.program("shop").read_bytes())
    (hunter.folder / name).chmod(0o755)
    done = hunter("leaks", "--json=r.json", f"./{name}")
    assert "leaked 561 bytes" in done.stderr and "é" in done.stderr
    assert "\033" not in done.stderr and "\u009b" not in done.stderr
    assert hunter.read("r.json")["program"] == name.replace("\udcff", "\ufffd")


@pytest.mark.parametrize("variables, colored", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_color_on_a_terminal(hunter: Hunter, variables: dict[str, str], colored: bool) -> None:
    reader, terminal = pty.openpty()
    subprocess.run([hunter.dustpan, "report", SAVED], stdout=terminal, env=variables, check=True)
    assert (b"\033[" in os.read(reader, 4096)) == colored
    os.close(reader)
    os.close(terminal)
