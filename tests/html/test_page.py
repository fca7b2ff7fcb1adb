"""What the page shows, and how it is used."""

import json
import re
from pathlib import Path

import pytest
from browser import Browser, browser, driver  # noqa: F401 (fixtures)
from hunter import REPOSITORY, Hunter, Json
from selenium.webdriver import Keys

MARKUP = "</script><script>document.title='taken'</script><!-- <img src=x onerror=alert(1)> &amp; '\" ]]>"
NAMES = ".site code"


def frame(function: str, offset: int = 16) -> Json:
    return {"function": function, "file": f"/src/{function}.c", "line": 7, "module": "/bin/app", "offset": offset}


def site(size: int, *functions: str, **more: object) -> Json:
    return {"kind": "direct", "bytes": size, "blocks": 1, "frames": [frame(name) for name in functions]} | more


def report(*sites: Json, **more: object) -> Json:
    leaks = {"checked": True, "sites": list(sites)}
    return {"schema": 1, "symbolized": True, "mode": "leaks", "pid": 7, "program": "app", "leaks": leaks} | more


def assessed(**changes: object) -> Json:
    assessment = json.loads((Path(__file__).parent / "assessment.json").read_text())
    return report(mode="assess", assessment=assessment | changes)


def render(hunter: Hunter, saved: Json, *words: str) -> Path:
    hunter.write("saved.json", json.dumps(saved))
    hunter.must(hunter.dustpan, "report", "saved.json", "--html=page.html", *words)
    return hunter.folder / "page.html"


THREE_SITES = report(
    site(3000, "xmalloc", "parse", "load", "main"), site(2000, "index", "load", "main"), site(1000, "draw", "main")
)


def test_leaks_with_descendants(hunter: Hunter, browser: Browser) -> None:
    hunter("leaks", "--html=page.html", hunter.program("endings"), "with_child")
    browser.open(hunter.folder / "page.html")
    assert browser.text("main > :first-child h1") == "2 processes leaked 130 B"
    assert "runs no collections" in browser.text("#timeline")
    assert len(browser.texts("#processes tbody tr")) == 2
    assert browser.texts(".site .number:nth-child(3)") == ["100 B", "30 B"]
    browser.find(".site").click()
    assert "rows.h:" in browser.text(".detail")


def test_no_check_is_not_no_leaks(hunter: Hunter, browser: Browser) -> None:
    hunter("leaks", "--html=page.html", hunter.program("endings"), "by_sigkill")
    browser.open(hunter.folder / "page.html")
    assert browser.text("h1") == "Not checked: endings"
    assert "killed by signal 9" in browser.text("#summary")


def test_run_charts_the_heap_and_the_pauses(hunter: Hunter, browser: Browser) -> None:
    hunter.must(hunter.dustpan, "run", "--html=page.html", "--json=r.json", hunter.build / "examples/leaky_service")
    browser.open(hunter.folder / "page.html")
    assert re.fullmatch(r"Reclaimed \d+ MiB in leaky_service", browser.text("h1"))
    assert len(browser.texts("[aria-label=Pauses] rect")) == len(hunter.read("r.json")["timeline"]) > 10
    assert "main" in browser.texts(".flame button")
    browser.find(".plot").send_keys(Keys.HOME)
    first = browser.text("#timeline .readout")
    browser.press(Keys.END)
    assert "young" in first and browser.text("#timeline .readout") != first


def test_run_that_never_collects(hunter: Hunter, browser: Browser) -> None:
    hunter.must(hunter.dustpan, "run", "--html=page.html", "true")
    browser.open(hunter.folder / "page.html")
    assert browser.text("h1") == "true needed no collection"
    assert len(browser.texts(".empty")) == 2


def test_snapshot_shows_growth_and_its_holder(hunter: Hunter, browser: Browser) -> None:
    with hunter.started(hunter.dustpan, "leaks", hunter.program("grower")) as launcher:
        assert launcher.stdin and launcher.stdout
        launcher.stdout.readline()
        pid = hunter.must("pgrep", "--parent", launcher.pid).strip()
        hunter.must(hunter.dustpan, "snapshot", "--json=before.json", pid)
        print("global 1024", file=launcher.stdin, flush=True)
        launcher.stdout.readline()
        hunter.must(hunter.dustpan, "snapshot", "--since=before.json", "--html=page.html", pid)
    browser.open(hunter.folder / "page.html")
    assert browser.text("h1").startswith("grower grew by")
    assert browser.text(NAMES) == "make_payload"
    browser.find(".site").click()
    assert re.search("Held by.*global cache.*a block from extend", browser.text(".detail"))


def test_report_of_the_first_release(hunter: Hunter, browser: Browser) -> None:
    saved = json.loads((REPOSITORY / "tests/cli/schema_1.json").read_text())
    browser.open(render(hunter, saved))
    assert "leaked" in browser.text("h1") and browser.texts(NAMES)


def test_assessment(hunter: Hunter, browser: Browser) -> None:
    browser.open(render(hunter, assessed()))
    assert browser.text("h1").startswith("Unsafe")
    assert "io_uring" in browser.text("#summary") and browser.text(".paste").startswith("dustpan ")
    assert re.search("from list_push.*Allocated at.*Revealed by.*list_pop", browser.text("#hidden"))
    assert re.search(r"projected.*55 ms \(4.4%\).*measured.*output differed", browser.text("#cost"))
    assert re.search("movable70%.*data segment25%.*cycles12%", browser.text("#survival"))
    browser.find("#survival .plot").send_keys(Keys.HOME, Keys.RIGHT)
    assert browser.text("#survival .readout").startswith("50% is still alive after 2 KiB")
    assert browser.texts(".site .badge") == ["hidden", "retained"]


def test_assessment_of_a_real_program(hunter: Hunter, browser: Browser) -> None:
    work = "local kept = {} for i = 1, 1000000 do kept[i % 20000] = {i} end"
    hunter.must(hunter.dustpan, "assess", "--html=page.html", "--json=r.json", "lua5.4", "-e", work)
    assessment = hunter.read("r.json")["assessment"]
    browser.open(hunter.folder / "page.html")
    assert browser.text("h1").startswith(assessment["verdict"].title())
    assert browser.text(".paste") == assessment["recommendation"]["command"]
    assert len(browser.texts(".plot")) == 3
    assert not re.search("NaN|undefined|\u2013", browser.text("#evidence") + browser.text("#cost"))


def test_assessment_without_evidence(hunter: Hunter, browser: Browser) -> None:
    hunter.must(hunter.dustpan, "assess", "--html=page.html", "true")
    browser.open(hunter.folder / "page.html")
    assert browser.text("h1").startswith("Inconclusive") and browser.texts("#summary li")
    assert not re.search("NaN|undefined", browser.text("main"))


def test_markup_in_a_report_stays_text(hunter: Hunter, browser: Browser) -> None:
    holder = {"root": {"kind": "global", "name": MARKUP}, "through": [[frame(MARKUP)]]}
    marked = site(9, MARKUP, "__proto__", "\u202eright to left", kind="possible", held_by=holder)
    browser.open(render(hunter, report(marked, program=MARKUP, command=[MARKUP])))
    browser.find(".site").click()
    for selector in ("title", "h1", NAMES, ".flame", ".detail .place", ".detail ol:last-child"):
        assert MARKUP in browser.text(selector)
    assert "\\u202eright" in browser.text(".detail")
    assert (len(browser.texts("script")), browser.texts("img")) == (2, [])


def test_markup_in_an_argument_stays_text(hunter: Hunter, browser: Browser) -> None:
    hunter.must(hunter.dustpan, "run", "--html=page.html", "true", "</script>\udcff", "<!--<script>")
    browser.open(hunter.folder / "page.html")
    assert browser.text(".command") == "$ true '</script>\ufffd' '<!--<script>'"


def test_page_runs_and_loads_nothing_else(hunter: Hunter, browser: Browser) -> None:
    page = render(hunter, THREE_SITES)
    assert "://" not in page.read_text()
    hunter.write("other.js", "document.title = 'taken'")
    added = "<script src=other.js></script><script>document.title = 'taken'</script></body>"
    page.write_text(page.read_text().replace("</body>", added))
    browser.driver.get(page.as_uri())
    assert browser.driver.title.startswith("app leaked")
    assert ["Content Security Policy" in message for message in browser.complaints()] == [True, True]


def luminance(color: str) -> float:
    red, green, blue = (((int(part) / 255 + 0.055) / 1.055) ** 2.4 for part in re.findall(r"\d+", color)[:3])
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_is_legible(hunter: Hunter, browser: Browser, scheme: str) -> None:
    browser.open(render(hunter, assessed()), scheme)
    ground = luminance(browser.find("#cost").value_of_css_property("background-color"))
    assert (ground > 0.5) == (scheme == "light")
    for selector in ("h1", "h2", ".faint", "nav a", ".badge.good", ".badge.warn", ".badge.bad"):
        darker, lighter = sorted([ground, luminance(browser.find(selector).value_of_css_property("color"))])
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, selector


def test_keyboard_alone(hunter: Hunter, browser: Browser) -> None:
    def tab_to(text: str) -> None:
        for _ in range(20):
            browser.press(Keys.TAB)
            if text in browser.focused():
                return
        pytest.fail(f"the Tab key never reached {text}")

    browser.open(render(hunter, THREE_SITES))
    tab_to("3 sites: all")
    browser.press(Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    assert browser.focused().endswith("(16.7%) at 1 site: draw")
    browser.press(Keys.LEFT, Keys.ENTER)
    assert browser.texts(NAMES) == ["parse", "index"]
    browser.press(Keys.ESCAPE)
    tab_to("Bytes")
    browser.press(Keys.ENTER, Keys.ENTER)
    assert browser.texts(NAMES) == ["draw", "index", "parse"]
    browser.press("/", "LOAD /src/xmalloc")
    assert browser.texts(NAMES) == ["parse"]
    tab_to("parse")
    browser.press(Keys.SPACE)
    assert [line.split()[0] for line in browser.texts(".frames li")] == ["xmalloc", "parse", "load", "main"]


def test_ten_thousand_deep_sites(hunter: Hunter, browser: Browser) -> None:
    count, depth = 10_000, 64
    saved = report()
    saved["leaks"]["frame_table"] = [frame(f"step_{number}_", number) for number in range(count + 1000)]
    saved["leaks"]["sites"] = [
        site(1000 + number, frames=[number, *(count + (number * 7 + level) % 1000 for level in range(depth))])
        for number in range(count)
    ]
    page = render(hunter, saved)
    assert page.stat().st_size < 8 << 20
    browser.open(page)
    assert browser.text("[role=status]").startswith("1\u201325 of 10,000 sites")
    assert browser.evaluate("document.querySelectorAll('*').length") < 3000
    browser.find("[role=status] + button + button").click()
    assert browser.text(NAMES) == "step_9974_"
    browser.press("/", "step_4321_")
    assert browser.texts(NAMES) == ["step_4321_"]
    browser.find(".site").click()
    browser.find(".detail button").click()
    assert len(browser.texts(".frames li")) == depth + 1
