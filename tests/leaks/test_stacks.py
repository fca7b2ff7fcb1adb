"""Stacks and their names. The checking build compares each stack with libunwind's."""

import re
import shutil

import pytest

from hunter import REPOSITORY, Hunter, Json, amount, functions

RAISED = "lose handler interrupted signal_frames main"

# For each size of block: the program's own functions in its stack.
STACKS = {
    "same_depth": {10: "lose left same_depth main", 11: "lose right same_depth main"},
    "recursion": {n: f"lose {'recurse ' * (n + 1)}recursion main" for n in (1, 10, 100)},
    "beyond_the_limit": {
        10: "lose" + " recurse" * 127,
        20: "lose left allocate_on_the_way allocate_on_the_way beyond_the_limit main",
    },
    "variable_frames": dict.fromkeys(
        (64, 640), "lose left with_alloca inner_alloca with_alloca variable_frames main"
    ),
    "realigned_frame": {10: "lose realigned realigned_frame main"},
    "huge_frame": {10: "lose huge huge_frame main"},
    "signal_frames": {10: RAISED, 12: RAISED},
    "coroutines": {10: "lose left first_coroutine", 20: "lose left second_coroutine"},
    "unloaded_plugins": {
        10: "in_first_plugin entry use_plugin unloaded_plugins main",
        20: "in_second_plugin entry use_plugin unloaded_plugins main",
    },
    "generated_code": {10: "lose left generated_code main"},
}


def own_functions(site: Json) -> str:
    return " ".join(frame["function"] for frame in site["frames"] if frame["file"])


@pytest.mark.parametrize("checking", [False, True], ids=["release", "checking"])
@pytest.mark.parametrize("row", STACKS)
def test_stack(hunter: Hunter, row: str, checking: bool) -> None:
    sites = hunter.hunt(hunter.program("stacks"), row, checking=checking)["leaks"]["sites"]
    found = [(site["bytes"] // site["blocks"], own_functions(site)) for site in sites]
    assert sorted(found) == sorted(STACKS[row].items())
    assert {site["blocks"] for site in sites} == {3}


@pytest.mark.parametrize("checking", [False, True], ids=["release", "checking"])
def test_threads_share_sites(hunter: Hunter, checking: bool) -> None:
    sites = hunter.hunt(hunter.program("stacks"), "threads", checking=checking)["leaks"]["sites"]
    found = {functions(site).count("recurse"): site["blocks"] for site in sites}
    assert found == dict.fromkeys(range(1, 41), 200)


def test_more_stacks_than_the_cache_holds(hunter: Hunter) -> None:
    report = hunter.hunt(hunter.program("stacks"), "countless_stacks")
    assert amount(report, "direct") == (30, 3)
    for site in report["leaks"]["sites"]:
        assert functions(site)[:3] == ["lose", "left", "overflow_cache"]


def test_recursion_is_folded_once_stacks_are_endless(hunter: Hunter) -> None:
    leaks = hunter.hunt(hunter.program("stacks"), "endless_stacks")["leaks"]
    assert leaks["recursion_folded"]
    assert [own_functions(site) for site in leaks["sites"]] == [
        "lose left endless_stacks main",
        "lose recurse recurse endless_stacks main",
    ]


@pytest.mark.parametrize(
    "command",
    [
        ["perl", "-e", "my %h = map { $_ => [1 .. 9] } 1 .. 300; print join ',', sort keys %h"],
        ["/usr/bin/python3", "-S", "-c", "import json; json.loads(json.dumps([[1] * 999] * 9))"],
        ["jq", "-n", "[range(300) | {a: tostring}] | group_by(.a) | length"],
        ["bash", "-c", "f() { [ $1 = 0 ] || f $(($1 - 1)); }; f 9; echo $(echo a) | cat"],
    ],
    ids=lambda command: command[0],
)
def test_real_stacks_equal_libunwinds(hunter: Hunter, command: list[str]) -> None:
    assert hunter.hunt(*command, checking=True)["leaks"]["checked"]


def test_depth_option(hunter: Hunter) -> None:
    sites = hunter.hunt("--depth=2", hunter.program("stacks"), "same_depth")["leaks"]["sites"]
    assert [functions(site) for site in sites] == [["lose", "right"], ["lose", "left"]]


def line_of(mark: str) -> int:
    lines = (REPOSITORY / "tests/leaks/programs/shop.cc").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(mark))


def site_of(report: Json, size: int) -> Json:
    return next(site for site in report["leaks"]["sites"] if site["bytes"] == size)


def test_inlined_and_demangled(hunter: Hunter) -> None:
    inner, outer = site_of(hunter.hunt(hunter.program("shop")), 40)["frames"][:2]
    assert (inner["function"], inner["line"]) == ("fresh_basket", line_of("line A"))
    assert (outer["function"], outer["line"]) == ("shop::open_basket(int)", line_of("line B"))
    assert inner["inlined"] and inner["offset"] == outer["offset"]
    assert outer["file"].endswith("shop.cc")


def test_text_heads_sites_past_wrappers(hunter: Hunter) -> None:
    text = hunter("leaks", "--json=r.json", hunter.program("shop")).stderr
    assert re.match(r"dustpan: shop \(pid \d+\) leaked 561 bytes\n", text)
    assert re.findall(r"^(\d+) bytes in 1 block, (\w+), from (\S+)", text, re.M) == [
        ("500", "direct", "print_receipt"),
        ("40", "direct", "fresh_basket"),
        ("21", "indirect", "shop::open_basket(int)"),
    ]
    assert "\033" not in text
    assert "secret" not in text + (hunter.folder / "r.json").read_text()


def test_stripped_program_then_separate_debug_file(hunter: Hunter) -> None:
    shutil.copy(hunter.program("shop"), hunter.folder)
    hunter.must("objcopy", "--only-keep-debug", "shop", "shop.symbols")
    hunter.must("strip", "shop")
    frames = site_of(hunter.hunt("./shop"), 500)["frames"]
    assert [frame["function"] for frame in frames[:3]] == [None] * 3
    assert frames[0]["module"] == str(hunter.folder / "shop")
    assert frames[0]["build_id"] in hunter.must("readelf", "-n", "shop")
    name = hunter.must("addr2line", "-fe", "shop.symbols", hex(frames[1]["offset"])).split()[0]
    assert name == "print_receipt"

    hunter.must("objcopy", "--add-gnu-debuglink=shop.symbols", "shop")
    frame = site_of(hunter.hunt("./shop"), 500)["frames"][1]
    assert frame["function"] == "print_receipt" and frame["line"]


@pytest.mark.parametrize("flags", ["-O0", "-O2 -no-pie", "-O1 -gdwarf-4 -Wl,--build-id=none"])
def test_other_ways_to_build(hunter: Hunter, flags: str) -> None:
    source = REPOSITORY / "tests/leaks/programs/shop.cc"
    hunter.must("g++", "-g", *flags.split(), f"-I{REPOSITORY}", source, "-o", "shop")
    site = site_of(hunter.hunt("./shop", checking=True), 500)
    assert own_functions(site) == "xmalloc print_receipt main"


def test_program_that_throws_through_libunwind(hunter: Hunter) -> None:
    source = REPOSITORY / "tests/leaks/programs/shop.cc"
    hunter.must("g++", f"-I{REPOSITORY}", source, "-o", "shop", "-Wl,--no-as-needed", "-lunwind")
    assert amount(hunter.hunt("./shop"), "direct") == (540, 2)


def test_leak_in_a_librarys_constructor(hunter: Hunter) -> None:
    early = "void *malloc(unsigned long); __attribute__((constructor)) void early(void)"
    hunter.write("early.c", early + "{ void *volatile block = malloc(33); block = 0; }")
    hunter.must("gcc", "-shared", "-fPIC", "early.c", "-o", "early.so")
    done = hunter("leaks", "--json=r.json", "env", "sh", "-c", 'LD_PRELOAD="$LD_PRELOAD ./early.so" exec /bin/true')
    assert done.returncode == 0
    assert functions(site_of(hunter.read("r.json"), 33))[0] == "early"


def test_replaced_file_gives_no_wrong_names(hunter: Hunter) -> None:
    shutil.copy(hunter.program("shop"), hunter.folder)
    report = hunter.hunt("--only=shop", "sh", "-c", f"./shop; cp {hunter.program('kinds')} shop")
    assert functions(site_of(report, 500))[:3] == [None] * 3
