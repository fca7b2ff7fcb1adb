"""Bash completes commands, flags, values and operands."""

import pytest

from hunter import Hunter

COMPLETE = """
    source "$1"
    COMP_LINE=$2 COMP_POINT=${#2}
    _dustpan
    printf '%s\\n' "${COMPREPLY[@]}"
"""


def offers(hunter: Hunter, line: str) -> list[str]:
    script = hunter.build / "dustpan.bash"
    done = hunter.run("bash", "-c", COMPLETE, "bash", script, f"dustpan {line}")
    assert not done.stderr
    return sorted(set(done.stdout.splitlines()) - {""})


@pytest.mark.parametrize(
    "line, expected",
    [
        ("r", ["report", "run"]),
        ("help doc", ["doctor"]),
        ("run --max", ["--max-heap="]),
        ("leaks --max", []),
        ("run --free=", ["honor", "ignore"]),
        ("run --free i", ["ignore"]),
        ("run --max-heap=", []),
        ("leaks --json=my", ["my report.json"]),
        ("report my", ["my report.json"]),
        ("run --free ignore sha256s", ["sha256sum"]),
        ("run -- sha256s", ["sha256sum"]),
        ("run cat --max", []),
        ("run -- cat my", ["my report.json"]),
        ("run --free=$(>ran)", []),
    ],
)
def test_offers(hunter: Hunter, line: str, expected: list[str]) -> None:
    hunter.write("my report.json", "")
    assert offers(hunter, line) == expected
    assert not (hunter.folder / "ran").exists()


def test_offers_processes(hunter: Hunter) -> None:
    assert "1" in offers(hunter, "stats ")
