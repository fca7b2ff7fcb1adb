"""Real leaks in stock programs. `make check-valgrind` compares many more."""

import shutil

import pytest

from hunter import Hunter
from stock import COMMANDS, lost_by_dustpan, lost_by_valgrind


@pytest.mark.parametrize("name", ["jq-ltrimstr", "ld", "perl", "git-blame", "tar-create", "sort", "expr", "lua"])
def test_same_bytes_as_valgrind(hunter: Hunter, name: str) -> None:
    if not shutil.which("valgrind"):
        pytest.skip("needs valgrind")
    assert lost_by_dustpan(hunter.dustpan, COMMANDS[name]) == lost_by_valgrind(COMMANDS[name])
