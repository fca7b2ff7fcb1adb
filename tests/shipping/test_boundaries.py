"""The library exports only what it must, and `make lint` keeps the layers apart."""

import pytest

from hunter import REPOSITORY, Hunter

INTERPOSED = ["libc.so.6", "libstdc++.so.6", "libjemalloc.so.2", "liblsan.so.0"]
# What this and earlier versions of dustpan.h look up.
OWN_API = {"dustpan_library_calls", "dustpan_library_collect", "dustpan_library_get_stats"}
LAYERS = ["heap/os", "heap", "scan", "preload", "cli"]


def exports(hunter: Hunter, library: str) -> set[str]:
    table = map(str.split, hunter.must("readelf", "-W", "--dyn-syms", library).splitlines())
    symbols = [fields for fields in table if len(fields) >= 8 and fields[0][:-1].isdigit()]
    return {
        name.split("@")[0]
        for *_, visibility, section, name in (fields[:8] for fields in symbols)
        if section != "UND" and visibility != "HIDDEN"
    }


def own_exports(hunter: Hunter, library: str) -> set[str]:
    """Names that no interposed library defines."""
    names = exports(hunter, library)
    assert {"malloc", "_Znwm", "mallocx"} <= names
    for other in INTERPOSED:
        names -= exports(hunter, hunter.must("gcc", f"-print-file-name={other}").strip())
    return names


def test_exports(hunter: Hunter) -> None:
    assert own_exports(hunter, str(hunter.build / "libdustpan.so")) == OWN_API


@pytest.mark.parametrize(
    "folder, header, allowed",
    [
        ("preload", '"scan/gc.h"', True),
        ("cli", '"preload/report/protocol.h"', True),
        ("heap/os", '"heap/span.h"', False),
        ("heap", '"scan/gc.h"', False),
        ("heap", "<scan/gc.h>", False),
        ("heap", '"heap/../scan/gc.h"', False),
        ("scan", '"preload/start.h"', False),
        ("preload", '"cli/common.h"', False),
        ("cli", '"heap/heap.h"', False),
    ],
)
def test_layers(hunter: Hunter, folder: str, header: str, allowed: bool) -> None:
    hunter.must("mkdir", "-p", *LAYERS)
    hunter.write(f"{folder}/file.c", f"#include <stdio.h>\n#include {header}\n")
    done = hunter.run(REPOSITORY / "tests/tools/check-layers")
    assert (done.returncode == 0) == allowed
    assert (f"{folder}/file.c:2:" in done.stdout) != allowed
