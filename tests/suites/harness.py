"""Starts programs under dustpan, and gathers what they did."""

import contextlib
import json
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent.parent
MB = 1 << 20
SKIPPED = 77
TIMEOUT_SECONDS = 120

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Setting:
    """One way to configure the collector."""

    free: str = "honor"
    collector: str | None = None
    tracking: str | None = None
    checking: bool = False

    def __str__(self) -> str:
        tracking = self.tracking and f"tracking_{self.tracking}"
        return "-".join(filter(None, [self.free, self.collector, tracking]))

    def options(self) -> list[str]:
        values = {"free": self.free, "collector": self.collector, "tracking": self.tracking}
        return [f"{name}={value}" for name, value in values.items() if value]


BOTH_MODES = [Setting("honor"), Setting("ignore")]
MATRIX = [
    replace(mode, collector=collector, tracking=tracking, checking=True)
    for collector in ("serial", "parallel", "concurrent")
    for tracking in ("on", "off")
    for mode in BOTH_MODES
]


@dataclass(frozen=True)
class Outcome:
    """What a finished process tree left behind."""

    status: int  # as a shell gives it: 128 + N after signal N
    stdout: str
    stderr: str
    peak_mb: float  # of the largest process that was waited for
    reports: dict[int, dict]  # by pid

    def total(self, field: str) -> int:
        """Sums a `gc` field over the processes."""
        return sum(report["gc"][field] for report in self.reports.values())

    @property
    def collections(self) -> int:
        return self.total("minor") + self.total("major")

    @property
    def messages(self) -> list[str]:
        return [line for line in self.stderr.splitlines() if line.startswith("dustpan:")]

    def succeeded(self) -> "Outcome":
        if self.status == SKIPPED:
            pytest.skip(self.stderr.strip())
        if self.status:
            pytest.fail(f"exit status {self.status}: {self.stderr[-2000:]}")
        return self

    def collected_quietly(self, peak_mb: float = float("inf")) -> "Outcome":
        """The program passed, dustpan had nothing to say, and memory really came back."""
        self.succeeded()
        assert not self.messages
        assert self.peak_mb <= peak_mb
        assert self.total("reclaimed_bytes") > 0
        return self


@dataclass(frozen=True)
class Launcher:
    """Runs commands in a scratch folder."""

    build: Path
    folder: Path
    setting: Setting
    extra_options: Sequence[str]

    @property
    def product(self) -> Path:
        return self.build / "checking" if self.setting.checking else self.build

    def program(self, name: str) -> Path:
        return self.build / "tests" / "programs" / name

    def prefix(self, *options: str, reporting: bool = True) -> list[str | Path]:
        """The words that put a command under dustpan."""
        report = [f"json={self.folder}/report.%p.json"] if reporting else []
        chosen = [*self.setting.options(), *report, *options, *self.extra_options]
        return [self.product / "dustpan", "run", *(f"--{option}" for option in chosen), "--"]

    def run(self, command: Command, *options: str, timeout: float = TIMEOUT_SECONDS) -> Outcome:
        return self.run_plain([*self.prefix(*options), *command], timeout=timeout)

    def run_plain(self, command: Command, timeout: float = TIMEOUT_SECONDS) -> Outcome:
        with self.started(command) as process:
            return self.finish(process, timeout)

    @contextlib.contextmanager
    def started(self, command: Command) -> Iterator[subprocess.Popen[bytes]]:
        """Starts a process group, and ends whatever is left of it afterwards."""
        # A child of this interpreter would inherit its peak; a child of GNU time does not.
        timed = ["/usr/bin/time", "--quiet", "--format=%M", "--output=.peak", *command]
        with (
            open(self.folder / ".stdout", "wb") as stdout,
            open(self.folder / ".stderr", "wb") as stderr,
            subprocess.Popen(
                timed,
                cwd=self.folder,
                env=self.environment(),
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            ) as process,
        ):
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def environment(self) -> Mapping[str, str]:
        folder = str(self.folder)
        path = "/usr/bin:/bin:/usr/sbin:/sbin"
        return {"PATH": path, "LC_ALL": "C", "HOME": folder, "TMPDIR": folder}

    def finish(self, process: subprocess.Popen[bytes], timeout: float = TIMEOUT_SECONDS) -> Outcome:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(timeout)
        if process.returncode is None:
            pytest.fail(f"still running after {timeout} s: {self.read('.stderr')}")
        reports = {}
        for path in self.folder.glob("report.*.json"):
            # A process that was replaced or killed leaves its file empty.
            if text := path.read_text():
                reports[int(path.suffixes[0][1:])] = json.loads(text)
            path.unlink()
        peak_mb = int(self.read(".peak")) / 1024
        return Outcome(
            process.returncode, self.read(".stdout"), self.read(".stderr"), peak_mb, reports
        )

    def require_ptrace(self) -> None:
        if self.run_plain(["strace", "--output=/dev/null", "true"]).status:
            pytest.skip("needs ptrace")

    def read(self, name: str) -> str:
        return (self.folder / name).read_text(errors="replace")


def rows_of(program: Path) -> list[str]:
    """The names in a program's CHOOSE table."""
    return subprocess.check_output([program, "--list"], text=True).split()
