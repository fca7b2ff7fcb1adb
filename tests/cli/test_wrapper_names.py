"""The command and the web page must pass over the same functions when they name a site."""

import re

from hunter import REPOSITORY

COMMAND = (REPOSITORY / "cli/reports/frames.c").read_text()
PAGE = (REPOSITORY / "preload/report/page/model.js").read_text()


def found(pattern: str, source: str) -> str:
    match = re.search(pattern, source, re.DOTALL)
    assert match, f"nothing matches {pattern}"
    return match[1]


def test_wrapper_names_agree() -> None:
    assert found(r"wrapper_names\[\] = \{\n(.+?)\n\};", COMMAND) == found(
        r"WRAPPER_NAMES = new RegExp\(\[\n(.+?)\n\]\.join", PAGE
    )


def test_telling_names_agree() -> None:
    assert found(r'define TELLING_NAMES "(.+?)"\n', COMMAND) == found(r"TELLING_NAMES = /(.+?)/i;", PAGE)
