"""`dustpan report` on assessments. assessment_1.json must open in every later release."""

import json
import os
from pathlib import Path
from typing import Any

import pytest

from hunter import Hunter, Json, functions

SAVED = Path(__file__).with_name("assessment_1.json")
MIB = 1 << 20
CLEAN: Json = {"hidden": [], "written_after_free": [], "freed_twice": [], "reasons": []}


def variant(hunter: Hunter, name: str, allocated: int = 100 * MIB, facts: Json | None = None, **fields: Any) -> Path:
    report = json.loads(SAVED.read_text()) | {"program": name} | (facts or {})
    report["assessment"] |= fields
    report["assessment"]["evidence"]["allocated_bytes"] = allocated
    return hunter.write(f"{name}.json", json.dumps(report))


def process(hunter: Hunter, name: str, verdict: str, allocated: int) -> Path:
    if verdict == "unsafe":
        return variant(hunter, name, allocated)
    fields = CLEAN | {"verdict": "safe" if verdict == "safe" else "inconclusive"}
    fields["reasons"] = [] if verdict == "safe" else ["Too little happened."]
    return variant(hunter, name, allocated, {"event": "start" if verdict == "silent" else "exit"}, **fields)


def resaved(hunter: Hunter, *files: Path) -> Json:
    """Also checks that saving and loading again change nothing."""
    text = hunter.must(hunter.dustpan, "report", *files, "--json=once.json")
    assert hunter.must(hunter.dustpan, "report", "once.json", "--json=twice.json") == text
    assert hunter.read("twice.json") == hunter.read("once.json")
    return hunter.read("once.json")


def test_text_has_every_part_in_order(hunter: Hunter) -> None:
    text = " ".join(hunter.must(hunter.dustpan, "report", SAVED).split())
    assert text.startswith("dustpan: unsafe") and text.endswith("dustpan leaks -- ./shop 'two words'")
    for part in [
        "96 bytes in 3 blocks, hidden, from link_item (shop.c:30)",
        "then freed by close_basket",
        "Two collections were skipped.",
        "checked 5 MiB in 40000 blocks",
        "unconfirmed 540 bytes",
        "max 4.50 ms",
        "projected for --free=ignore time 1.20 s, 5.0%",
        "20% after 2 KiB the generational hypothesis holds",
        "movable 70% of survivors 25% pinned: root",
        "12% of garbage",
        "leaked 540 bytes in 2 blocks",
        "written after free, from link_item",
        "freed again by close_basket",
        "held by global last_basket",
    ]:
        _, found, text = text.partition(part)
        assert found, part


def test_saving_loses_nothing(hunter: Hunter) -> None:
    before = json.loads(variant(hunter, "shop", from_a_later_release=[1]).read_text())
    after = resaved(hunter, hunter.folder / "shop.json")
    assert after["timeline"] == before["timeline"]
    for key, value in before["assessment"].items():
        if key in ("hidden", "retained", "written_after_free", "freed_twice"):
            assert [site["bytes"] for site in after["assessment"][key]] == [site["bytes"] for site in value]
        else:
            assert after["assessment"][key] == value
    (hidden,) = after["assessment"]["hidden"]
    assert (functions(hidden), hidden["evidence"]) == (["link_item", "open_basket"], "freed")
    assert hidden["revealed_by"][0]["function"] == "close_basket"
    assert [site["kind"] for site in after["leaks"]["sites"]] == ["direct"]


@pytest.mark.parametrize(
    "tree, verdict",
    [
        ([("inconclusive", 1), ("safe", 100)], "safe"),
        ([("inconclusive", 30), ("safe", 100)], "inconclusive"),
        ([("safe", 100)] + [("inconclusive", 2)] * 9, "inconclusive"),
        ([("inconclusive", 0), ("inconclusive", 0)], "inconclusive"),
        ([("safe", 100), ("silent", 0)], "inconclusive"),
        ([("inconclusive", 50), ("safe", 100), ("unsafe", 0)], "unsafe"),
    ],
)
def test_verdict_of_a_tree(hunter: Hunter, tree: list[tuple[str, int]], verdict: str) -> None:
    files = [process(hunter, f"p{index}", own, size * MIB) for index, (own, size) in enumerate(tree)]
    report = resaved(hunter, *files)
    assessment = report["assessment"]
    sizes = [size for _, size in tree]
    assert assessment["verdict"] == verdict
    assert bool(assessment["reasons"]) == (verdict != "safe")
    assert bool(assessment["hidden"]) == (verdict == "unsafe")
    assert assessment["evidence"]["allocated_bytes"] == max(sizes) * MIB
    assert assessment["figures_of"]["program"] == f"p{sizes.index(max(sizes))}"


def test_only_judges_the_chosen_processes(hunter: Hunter) -> None:
    resaved(hunter, process(hunter, "good", "safe", MIB), process(hunter, "bad", "unsafe", MIB))
    text = hunter.must(hunter.dustpan, "report", "once.json", "--only=good", "--error-exitcode=9")
    assert text.startswith("dustpan: safe") and "dustpan run --" in text and "hidden," not in text


@pytest.mark.parametrize("verdict, statuses", [("safe", (0, 0)), ("inconclusive", (0, 9)), ("unsafe", (9, 9))])
def test_status_follows_the_verdict_and_not_the_leaks(hunter: Hunter, verdict: str, statuses: tuple[int, int]) -> None:
    words = ["report", str(process(hunter, "shop", verdict, MIB)), "--error-exitcode=9"]
    assert (hunter(*words).returncode, hunter(*words, "--fail-on=inconclusive").returncode) == statuses


def test_suppressions_and_baselines_hide_no_hidden_pointer(hunter: Hunter) -> None:
    hunter.write("all.supp", "leak:*\n")
    for option in ("--suppressions=all.supp", f"--baseline={SAVED}"):
        text = hunter.must(hunter.dustpan, "report", SAVED, option)
        assert "hidden, from link_item" in text and "direct, from" not in text


COSTLY: Json = {"explicit_peak_bytes": 10 * MIB, "projected": {"gc_time_percent": 30, "peak_heap_bytes": 20 * MIB}}
LONG_LIVED = [{"age_bytes": 4 * MIB, "share": 0.8}]
MISUSED = [{"bytes": 8, "blocks": 1, "frames": [0]}]
CRASHED: Json = {"glibc": {"status": 0}, "ignore": {"status": 139, "signal": 11}, "output_matched": False}


@pytest.mark.parametrize(
    "fields, command",
    [
        ({}, "run"),
        ({"cost": COSTLY}, "run"),
        ({"freed_twice": MISUSED}, "run --free=ignore"),
        ({"freed_twice": MISUSED, "comparison": CRASHED}, "run"),
        ({"written_after_free": MISUSED, "cost": COSTLY}, "run --free=ignore --min-heap=41m"),
        (
            {"written_after_free": MISUSED, "cost": COSTLY, "survival": LONG_LIVED},
            "run --free=ignore --min-heap=41m --tracking=off",
        ),
        ({"verdict": "inconclusive"}, "assess"),
        ({"verdict": "unsafe"}, "leaks"),
    ],
)
def test_recommendation(hunter: Hunter, fields: Json, command: str) -> None:
    saved = variant(hunter, "shop", **CLEAN | {"verdict": "safe"} | fields)
    recommendation = resaved(hunter, saved)["assessment"]["recommendation"]
    assert recommendation["command"] == f"dustpan {command} -- ./shop 'two words'"
    assert recommendation["reasons"]


@pytest.mark.parametrize(
    "fields, key",
    [
        ({"verdict": "fine"}, "verdict"),
        ({"verdict": None}, "verdict"),
        ({"reasons": [3]}, "reasons"),
        ({"hidden": [{"bytes": 1}]}, "hidden"),
        ({"hidden": [{"bytes": 1, "frames": [], "revealed_by": [99]}]}, "frames"),
        ({"retained_bytes": -1}, "retained_bytes"),
        ({"cost": {"pause_ms": {"max": "long"}}}, "max"),
        ({"survival": [{"share": 1e300}]}, "share"),
        ({"recommendation": {"reasons": [None]}}, "reasons"),
        ({"comparison": []}, "comparison"),
    ],
)
def test_damage_is_named(hunter: Hunter, fields: Json, key: str) -> None:
    done = hunter("report", variant(hunter, "bad", **fields))
    assert (done.returncode, done.stdout) == (125, "")
    assert f'bad.json is damaged: "{key}" is not' in done.stderr


def test_hostile_strings_stay_text(hunter: Hunter) -> None:
    evil = "\033[2J\u009b\nforged </script><script>%s%n"
    saved = variant(
        hunter,
        "evil",
        facts={"program": evil},
        reasons=[evil],
        hidden=[{"bytes": 1, "blocks": 1, "frames": [{"function": evil}], "evidence": evil}],
        mobility={"survivor_bytes": 1, "pinned_bytes": {evil: 1}},
        recommendation={"command": evil, "reasons": [evil]},
    )
    for files in ([saved], [saved, saved]):
        text = hunter.must(hunter.dustpan, "report", *files, "--html=page.html")
        assert text.count("forged") >= 6 and not any(bad in text for bad in ("\033", "\u009b", "\nforged"))
        page = (hunter.folder / "page.html").read_text()
        assert "forged" in page and "forged </script>" not in page


def test_page_on_standard_output(hunter: Hunter) -> None:
    done = hunter("report", SAVED, "--html=/dev/stdout")
    assert done.stdout.rstrip().endswith("</html>") and "close_basket" in done.stdout
    assert done.stderr.startswith("dustpan: unsafe") and not os.listdir(hunter.folder)
