"""Options, the `dustpan` fixture, and the settings that each test runs under."""

import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import BOTH_MODES, MATRIX, Launcher, Setting, rows_of

pytest_plugins = ["tests.tools.pytest_for_make"]

SAMPLE_ONE_IN = 100


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--options", default="", help="more dustpan options: name=value,...")
    parser.addoption("--matrix", choices=["none", "sample", "full"], default="none")
    parser.addoption("--soak-seconds", type=int, help="the mutator's time, over all settings")
    parser.addoption("--control", metavar="LIBRARY", help="run conformance on this, or on `glibc`")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "both_modes: with free honoured and ignored")
    config.addinivalue_line("markers", "matrix: both modes, then each collector and tracking")
    config.addinivalue_line("markers", "rows(program): once for each row of a test program")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    marker = metafunc.definition.get_closest_marker
    if rows := marker("rows"):
        program = metafunc.config.option.build / "tests" / "programs" / rows.args[0]
        metafunc.parametrize("row", rows_of(program))
    if marker("matrix"):
        metafunc.parametrize("setting", BOTH_MODES + MATRIX, ids=str)
    elif marker("both_modes"):
        metafunc.parametrize("setting", BOTH_MODES, ids=str)


def is_wanted(item: pytest.Item, matrix: str) -> bool:
    setting = item.callspec.params.get("setting") if hasattr(item, "callspec") else None
    if setting not in MATRIX or matrix == "full":
        return True
    # The sample follows from the names alone, so every run takes the same one.
    return matrix == "sample" and zlib.crc32(item.name.encode()) % SAMPLE_ONE_IN == 0


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    items[:] = [item for item in items if is_wanted(item, config.option.matrix)]


@pytest.fixture
def setting() -> Setting:
    return Setting()


@pytest.fixture
def dustpan(pytestconfig: pytest.Config, setting: Setting) -> Iterator[Launcher]:
    options = [option for option in pytestconfig.option.options.split(",") if option]
    with tempfile.TemporaryDirectory(prefix="dustpan-test-") as name:
        # Programs that drop root still write here.
        Path(name).chmod(0o1777)
        yield Launcher(pytestconfig.option.build, Path(name), setting, options)
