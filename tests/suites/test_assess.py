"""The verdicts and findings of an assessment."""

import json
from typing import Any

import pytest

from harness import MB, TESTS, Command, Launcher, Outcome

Json = dict[str, Any]
SECRET_BYTES = 2000 * 100
SCRIPTS = TESTS / "bench" / "scripts"


def assess(dustpan: Launcher, command: Command) -> tuple[Outcome, Json]:
    words = [dustpan.product / "dustpan", "assess", "--json=assessed.json", "--", *command]
    outcome = dustpan.run_plain(words).succeeded()
    return outcome, json.loads(dustpan.read("assessed.json"))


def assess_row(dustpan: Launcher, row: str) -> Json:
    return assess(dustpan, [dustpan.program("assessed"), row])[1]["assessment"]


def innermost(frames: list[Json]) -> str:
    return frames[0]["function"]


@pytest.mark.parametrize(
    "row, evidence, revealer",
    [
        ("xor_list", "freed", "discard_xor_list"),
        ("xor_list_alone", "freed", "discard_xor_list"),
        ("offsets", "freed", "discard_secret"),
        ("text", "freed", "discard_secret"),
        ("halves", "freed", "discard_secret"),
        ("in_a_thread", "freed", "discard_secret"),
        ("reappears_then_freed", "freed", "discard_secret"),
        ("hides_while_asleep", "freed", "discard_secret"),
        ("hides_before_exec", "freed", "discard_secret"),
        ("writes_beside_a_lock", "written", None),
        ("only_resizes", "resized", "grow_secret"),
        ("only_writes", "written", None),
        ("reappears_often", "reappeared", None),
    ],
)
def test_hidden_pointers_are_found_and_do_no_harm(
    dustpan: Launcher, row: str, evidence: str, revealer: str | None
) -> None:
    command = [dustpan.program("assessed"), row]
    outcome, report = assess(dustpan, command)
    assert outcome.stdout == dustpan.run_plain(command).stdout
    assert report["gc"]["reclaimed_bytes"] > 0 or row == "xor_list_alone"
    assert report["assessment"]["verdict"] == "unsafe"
    (site,) = report["assessment"]["hidden"]
    assert innermost(site["frames"]) == "secret_block"
    assert site["evidence"] == evidence
    assert (innermost(site["revealed_by"]) if site.get("revealed_by") else None) == revealer


@pytest.mark.parametrize("row", ["work", "reappears_once", "big_array"])
def test_plain_programs_are_safe(dustpan: Launcher, row: str) -> None:
    assessment = assess_row(dustpan, row)
    assert (assessment["verdict"], assessment["reasons"], assessment["hidden"]) == ("safe", [], [])
    assert 0 < assessment["evidence"]["checked_blocks"] <= assessment["evidence"]["freed_blocks"]
    assert not assessment["written_after_free"]


@pytest.mark.parametrize(
    "row, reason",
    [
        ("barely_allocates", "allocated only"),
        ("never_frees", "Too few frees"),
        ("mapped_pool", "own pools"),
        ("allocated_pool", "own pools"),
    ],
)
def test_little_evidence_or_a_blind_spot_is_inconclusive(
    dustpan: Launcher, row: str, reason: str
) -> None:
    assessment = assess_row(dustpan, row)
    assert assessment["verdict"] == "inconclusive"
    assert reason in " ".join(assessment["reasons"])


def test_io_uring_is_a_blind_spot(dustpan: Launcher) -> None:
    _, report = assess(dustpan, [dustpan.build / "tests/conformance/root/io_uring"])
    assert report["assessment"]["verdict"] == "inconclusive"
    assert "io_uring" in " ".join(report["assessment"]["reasons"])


def test_mallinfo_follows_free(dustpan: Launcher) -> None:
    assess(dustpan, [dustpan.build / "tests/conformance/api/mallinfo"])


def test_leaks_are_unconfirmed(dustpan: Launcher) -> None:
    _, report = assess(dustpan, [dustpan.program("assessed"), "leaks"])
    assert report["assessment"]["verdict"] == "safe"
    assert 0.99 * SECRET_BYTES <= report["assessment"]["unconfirmed_bytes"] <= SECRET_BYTES
    assert innermost(report["leaks"]["sites"][0]["frames"]) == "secret_block"


def test_retention_names_its_site_and_root(dustpan: Launcher) -> None:
    assessment = assess_row(dustpan, "retains")
    assert SECRET_BYTES <= assessment["retained_bytes"] < SECRET_BYTES + MB
    (site,) = (it for it in assessment["retained"] if innermost(it["frames"]) == "secret_block")
    assert site["bytes"] == SECRET_BYTES
    assert site["held_by"]["root"]["name"].startswith("stale_table")


def test_unbounded_retention_does_not_exhaust_memory(dustpan: Launcher) -> None:
    _, report = assess(dustpan, [dustpan.program("assessed"), "retains_without_bound"])
    assert report["gc"]["peak_heap_bytes"] < 2048 * MB < report["gc"]["reclaimed_bytes"]
    assert "without bound" in " ".join(report["assessment"]["reasons"])


def test_misuse_of_freed_blocks_is_reported(dustpan: Launcher) -> None:
    assessment = assess_row(dustpan, "misuses_freed")
    assert assessment["verdict"] == "safe"
    for kind in "written_after_free", "freed_twice":
        (site,) = assessment[kind]
        assert (innermost(site["frames"]), site["blocks"]) == ("secret_block", 1)


def test_blocks_that_only_freed_ones_reach_need_free_ignored(dustpan: Launcher) -> None:
    sheltered, plain = assess_row(dustpan, "sheltered_by_freed"), assess_row(dustpan, "retains")
    assert sheltered["evidence"]["sheltered_blocks"] > 0 == plain["evidence"]["sheltered_blocks"]
    assert "--free=ignore" in sheltered["recommendation"]["command"]
    assert "--free=ignore" not in plain["recommendation"]["command"]


def test_untouched_pages_are_not_read(dustpan: Launcher) -> None:
    outcome, _ = assess(dustpan, [dustpan.program("assessed"), "untouched_gigabytes"])
    page_table_bytes = int(outcome.stdout)
    assert page_table_bytes < MB


def test_the_shape_of_the_garbage(dustpan: Launcher) -> None:
    lists, rings = assess_row(dustpan, "work"), assess_row(dustpan, "cycles")
    assert lists["cycles"]["cyclic_bytes"] == 0 < lists["cycles"]["garbage_bytes"]
    assert rings["cycles"]["cyclic_bytes"] > 0.9 * rings["cycles"]["garbage_bytes"]

    # A list is 320,000 bytes of slots, and its nodes die at ages spread evenly up to that.
    shares = {point["age_bytes"]: point["share"] for point in lists["survival"]}
    assert shares[128 << 10] == pytest.approx(1 - (128 << 10) / 320_000, abs=0.02)
    assert shares[512 << 10] < 0.01
    assert lists["cost"]["explicit_peak_bytes"] == pytest.approx(320_000, rel=0.1)
    assert 0 < lists["cost"]["promptness_ms"]["p50"] <= lists["cost"]["promptness_ms"]["max"]

    assert lists["mobility"]["movable_bytes"] > 0.8 * lists["mobility"]["survivor_bytes"]
    assert assess_row(dustpan, "retains")["mobility"]["pinned_bytes"]["data_segment"] > 0


def test_bare_preloading_prints_the_verdict(dustpan: Launcher) -> None:
    outcome = dustpan.run_plain(
        [
            "env",
            f"LD_PRELOAD={dustpan.product}/libdustpan.so",
            "DUSTPAN_OPTIONS=mode=assess,error-exitcode=9",
            dustpan.program("assessed"),
            "halves",
        ]
    )
    assert outcome.status == 9
    assert "is unsafe" in outcome.stderr and "secret_block" in outcome.stderr


@pytest.mark.parametrize(
    "command",
    [
        ["lua5.4", SCRIPTS / "objects.lua"],
        ["perl", SCRIPTS / "hashes.pl"],
        ["env", "PYTHONMALLOC=malloc", "/usr/bin/python3", SCRIPTS / "documents.py"],
        ["gawk", "-f", SCRIPTS / "words.awk"],
        ["sqlite3", ":memory:", f".read '{SCRIPTS}/index.sql'"],
        ["jq", "-n", "-f", SCRIPTS / "groups.jq"],
    ],
    ids=["lua", "perl", "python", "gawk", "sqlite", "jq"],
)
def test_real_programs_are_safe(dustpan: Launcher, command: Command) -> None:
    outcome, report = assess(dustpan, command)
    assert outcome.stdout == dustpan.run_plain(command).stdout
    assert report["assessment"]["verdict"] == "safe"
    assert report["gc"]["reclaimed_bytes"] > 0
