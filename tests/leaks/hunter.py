"""The `hunter` fixture, which runs the dustpan command in a scratch folder."""

import contextlib
import json
import os
import signal
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

pytest_plugins = ["tests.tools.pytest_for_make"]

REPOSITORY = Path(__file__).resolve().parents[2]
ENVIRONMENT = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin", "LC_ALL": "C"}
TIMEOUT_SECONDS = 60

Word = str | Path | int
Json = dict[str, Any]

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def amount(report: Json, kind: str) -> tuple[int, int]:
    return report["leaks"][kind]["bytes"], report["leaks"][kind]["blocks"]


def functions(site: Json) -> list[str | None]:
    return [frame["function"] for frame in site["frames"]]


@dataclass(frozen=True)
class Hunter:
    build: Path
    folder: Path

    @property
    def dustpan(self) -> Path:
        return self.build / "dustpan"

    def program(self, name: str) -> Path:
        return self.build / "tests" / "leaks" / name

    @contextlib.contextmanager
    def started(self, *command: Word, **variables: str) -> Iterator[subprocess.Popen[str]]:
        """Starts a process group, and ends whatever is left of it afterwards."""
        with subprocess.Popen(
            [str(word) for word in command],
            cwd=self.folder,
            env=ENVIRONMENT | {"HOME": str(self.folder)} | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="surrogateescape",
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def run(self, *command: Word, **variables: str) -> subprocess.CompletedProcess[str]:
        with self.started(*command, **variables) as process:
            stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def __call__(self, *words: Word, **variables: str) -> subprocess.CompletedProcess[str]:
        return self.run(self.dustpan, *words, **variables)

    def must(self, *command: Word) -> str:
        done = self.run(*command)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def hunt(self, *words: Word, checking: bool = False) -> Json:
        """The saved report of a program that must succeed."""
        dustpan = self.build / "checking" / "dustpan" if checking else self.dustpan
        self.must(dustpan, "leaks", "--json=report.json", *words)
        return self.read("report.json")

    def read(self, name: str) -> Json:
        return json.loads((self.folder / name).read_text())

    def write(self, name: str, text: str | bytes, mode: int = 0o644) -> Path:
        path = self.folder / name
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        path.chmod(mode)
        return path


@pytest.fixture
def hunter(pytestconfig: pytest.Config, tmp_path: Path) -> Hunter:
    return Hunter(pytestconfig.option.build, tmp_path)
