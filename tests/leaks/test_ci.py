"""Exit codes, suppressions, baselines and folded stacks. The program leaks 500 + 40 + 21 bytes."""

import shutil

import pytest

from hunter import Hunter, Word, amount


def leaked(hunter: Hunter, *words: Word) -> int:
    report = hunter.hunt(*words)
    return amount(report, "direct")[0] + amount(report, "indirect")[0]


@pytest.mark.parametrize(
    "row, options, status",
    [
        ("one_block", [], 0),
        ("one_block", ["--error-exitcode=23"], 23),
        ("one_block", ["--error-exitcode=23", "--threshold=12"], 23),
        ("one_block", ["--error-exitcode=23", "--threshold=13"], 0),
        ("interior", ["--error-exitcode=23"], 0),
        ("no_such_row", ["--error-exitcode=23"], 98),
    ],
)
def test_exit_code(hunter: Hunter, row: str, options: list[str], status: int) -> None:
    assert hunter("leaks", *options, hunter.program("kinds"), row).returncode == status


def entry(*lines: str) -> str:
    return "\n".join(["{", "   name", "   Memcheck:Leak", *lines, "}", ""])


@pytest.mark.parametrize(
    "rules, left",
    [
        ("leak:print_receipt", 61),
        ("leak:int_rec", 61),
        ("leak:^int_rec", 561),
        ("leak:^print_*pt$", 61),
        ("leak:shop::open_basket", 500),
        ("leak:fresh_basket", 500),
        ("leak:shop.cc", 0),
        ("leak:libc.so", 0),
        ("\ufeff# comment\r\n\r\n  LEAK: xmalloc \r\nrace:main\r\n", 61),
        (entry("fun:malloc", "fun:xmalloc", "fun:print_receipt", "fun:main"), 61),
        (entry("fun:malloc", "fun:print_receipt"), 561),
        (entry("fun:*alloc", "...", "fun:print_rec?ipt"), 61),
        (entry("fun:_Znwm", "fun:_ZN4shop11open_basketEi"), 500),
        (entry("fun:malloc", "fun:strdup"), 540),
        (entry("match-leak-kinds: possible", "...", "fun:main"), 561),
        (entry("match-leak-kinds: definite, possible", "...", "obj:*/shop"), 0),
        (entry("fun:malloc", "src:shop.cc", "fun:print_receipt"), 61),
        ("{\nother\nMemcheck:Param\nwrite(buf)\nfun:main\n}\n", 561),
    ],
)
def test_suppression(hunter: Hunter, rules: str, left: int) -> None:
    hunter.write("rules", rules)
    assert leaked(hunter, "--suppressions=rules", hunter.program("shop")) == left
    assert amount(hunter.read("report.json"), "suppressed")[0] == 561 - left


def test_valgrinds_own_entries(hunter: Hunter) -> None:
    if not shutil.which("valgrind"):
        pytest.skip("needs valgrind")
    words = ["-q", "--leak-check=full", "--gen-suppressions=all", hunter.program("shop")]
    lines = hunter.run("valgrind", *words).stderr.splitlines(keepends=True)
    hunter.write("rules", "".join(line for line in lines if not line.startswith("==")))
    assert leaked(hunter, "--suppressions=rules", hunter.program("shop")) == 0


@pytest.mark.parametrize("stripped", [False, True])
def test_generated_entries_match_just_their_leaks(hunter: Hunter, stripped: bool) -> None:
    shutil.copy(hunter.program("kinds"), hunter.folder)
    if stripped:
        hunter.must("strip", "kinds")
    hunter.hunt("--gen-suppressions=rules", "./kinds", "one_block")
    assert ("kinds+0x" in (hunter.folder / "rules").read_text()) == stripped
    assert leaked(hunter, "--suppressions=rules", "./kinds", "one_block") == 0
    assert leaked(hunter, "--suppressions=rules", "./kinds", "list") == 240


def test_module_and_offset(hunter: Hunter) -> None:
    offset = hunter.hunt(hunter.program("shop"))["leaks"]["sites"][0]["frames"][1]["offset"]
    for rule, left in [(f"leak:shop+{offset:#x}", 61), (f"leak:shop+{offset + 1:#x}", 561)]:
        hunter.write("rules", rule)
        assert leaked(hunter, "--suppressions=rules", hunter.program("shop")) == left


def test_unused_rules_are_listed(hunter: Hunter) -> None:
    hunter.write("a", "leak:xmalloc\nleak:long_gone\n")
    hunter.write("b", "leak:print_receipt\n" + entry("fun:nowhere"))
    text = hunter("leaks", "--suppressions=a", "--suppressions=b", hunter.program("shop")).stderr
    assert text.endswith("matched nothing:\n  a:2: leak:long_gone\n  b:2: name\n")


@pytest.mark.parametrize(
    "rules, place",
    [
        ("leak:a\n\nlaek:b\n", "rules:3:"),
        ("leak:\n", "rules:1:"),
        ("{\nname\nMemcheck:Leak\nfun:a\n", "rules:4:"),
        ("{\nMemcheck:Leak\nfun:a\n}\n", "rules:3:"),
        ("{\nname\nMemcheck:Leek\nfun:a\n}\n", "rules:3:"),
        (entry("fun:a", "function:b"), "rules:5:"),
        (entry("match-leak-kinds: sure", "fun:a"), "rules:4:"),
        (entry(), "rules:4:"),
        ("leak:a".encode("utf-16"), "not UTF-8"),
    ],
)
def test_malformed_suppression(hunter: Hunter, rules: str | bytes, place: str) -> None:
    hunter.write("rules", rules)
    done = hunter("leaks", "--suppressions=rules", "echo", "started")
    assert (done.returncode, done.stdout) == (125, "")
    assert place in done.stderr


def test_generating_does_not_overwrite_the_rules_in_use(hunter: Hunter) -> None:
    rules = hunter.write("rules", "leak:a\n")
    assert hunter("leaks", "--suppressions=rules", "--gen-suppressions=./rules", "true").returncode == 125
    assert rules.read_text() == "leak:a\n"


def test_baseline(hunter: Hunter) -> None:
    shop = hunter.program("shop")
    hunter.must(hunter.dustpan, "leaks", "--json=base.json", shop, 2)
    for receipts, new in [(1, 0), (2, 0), (5, 1500)]:
        assert leaked(hunter, "--baseline=base.json", shop, receipts) == new
    words = ["leaks", "--baseline=base.json", "--error-exitcode=9"]
    assert hunter(*words, shop).returncode == 0
    assert hunter(*words, hunter.program("kinds"), "one_block").returncode == 9


def test_folded_stacks(hunter: Hunter) -> None:
    hunter.hunt("--folded=stacks", hunter.program("shop"))
    assert (hunter.folder / "stacks").read_text().splitlines() == [
        "main;print_receipt;xmalloc 500",
        "main;shop::open_basket(int);fresh_basket 40",
        "main;shop::open_basket(int);strdup 21",
    ]
