"""docs/production.md lists the system calls that the library's source makes, and no others."""

import re

from hunter import REPOSITORY

# A call's number as the first argument of a function, or as an operand of assembly.
CALL = re.compile(r"(?:\w\(\s*|\(long\)|\$)SYS_(\w+)\s*[,)]")


def test_documented_calls() -> None:
    made = {
        name
        for folder in ("heap", "scan", "preload")
        for source in (REPOSITORY / folder).rglob("*.[chS]")
        for name in CALL.findall(source.read_text())
    }
    table = (REPOSITORY / "docs/production.md").read_text().split("## System calls")[1]
    first_cells = "".join(re.findall(r"^\|([^|]*)", table, re.MULTILINE))
    # `name` stands for any call in the comment on sys().
    assert set(re.findall(r"`(\w+)`", first_cells)) == made - {"name"}
