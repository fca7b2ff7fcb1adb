"""An ordinary user with a strict umask builds the tarball with clang, installs it and packages it.
The tests get what is left once the tree is removed. Every path has a space in it."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from hunter import ENVIRONMENT, REPOSITORY, Hunter, Word, functions
from test_boundaries import OWN_API, own_exports

# Root has one user install and another run, so that the files' modes matter.
IS_ROOT = os.geteuid() == 0
BUILDER = ["setpriv", "--reuid=daemon", "--regid=daemon", "--clear-groups"] if IS_ROOT else []
USER = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if IS_ROOT else []

# The build may run programs from these packages only. The first six are in any Debian.
TOOL_PACKAGES = [
    *("bash", "dash", "coreutils", "findutils", "grep", "sed"),
    *("make", "binutils", "clang"),
]
INSTALLED = [
    "bin/dustpan",
    "include/dustpan.h",
    "lib/libdustpan.so",
    "lib/pkgconfig/dustpan.pc",
    "share/bash-completion/completions/dustpan",
    "share/doc/dustpan/copyright",
]
CONFORMANCE_SAMPLE = [
    *("api/operators", "api/realloc-", "root/register", "root/coroutine_heap", "form/setjmp"),
    *("barrier/shuffle", "calm/cancellation", "calm/small_stack", "proc/vfork", "proc/exceptions"),
]


@dataclass(frozen=True)
class Release:
    folder: Path
    version: str

    @property
    def prefix(self) -> Path:
        return self.folder / "my tools"

    @property
    def package(self) -> Path:
        return self.folder / "dustpan.deb"


def must(*command: Word, cwd: Path = REPOSITORY) -> str:
    """Unlike the hunter's commands, these may take minutes on a busy machine."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, cwd=cwd, env=ENVIRONMENT, umask=0o077, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    assert "warning" not in done.stderr
    return done.stdout


def files_under(folder: Path) -> set[str]:
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def link_build_tools(folder: Path) -> Path:
    folder.mkdir()
    folder.chmod(0o755)
    for path in map(Path, must("dpkg-query", "--listfiles", *TOOL_PACKAGES).splitlines()):
        if path.parent.name == "bin":
            (folder / path.name).symlink_to(path)
    return folder


@pytest.fixture(scope="module")
def release() -> Iterator[Release]:
    with tempfile.TemporaryDirectory(prefix="dustpan release ") as name:
        folder = Path(name)
        folder.chmod(0o1777)
        with tempfile.TemporaryDirectory() as build:
            must("make", "dist", f"BUILD={build}")
            [tarball] = Path(build).iterdir()
            tarball = Path(shutil.copyfile(tarball, folder / tarball.name))
        tarball.chmod(0o644)
        tree = folder / tarball.name.removesuffix(".tar.gz")
        made = Release(folder, tree.name.removeprefix("dustpan-"))
        must(*BUILDER, "tar", "-xf", tarball, cwd=folder)

        make = ["make", "-C", tree, "CC=clang", "WERROR=-Werror"]
        bare = [*BUILDER, "env", f"PATH={link_build_tools(folder / 'tools')}"]
        must(*bare, *make, f"--jobs={os.cpu_count()}", cwd=folder)
        must(*bare, *make, "install", f"PREFIX={made.prefix}", cwd=folder)
        must(*BUILDER, *make, "deb", cwd=folder)
        (tree / f"build/dustpan_{made.version}_amd64.deb").rename(made.package)
        shutil.rmtree(tree)
        must("dpkg-deb", "--extract", made.package, folder / "unpacked")
        yield made


@pytest.mark.parametrize("place", ["my tools", "unpacked/usr"])
def test_all_modes(release: Release, hunter: Hunter, place: str) -> None:
    with tempfile.TemporaryDirectory(dir=release.folder) as name:
        user = Hunter(hunter.build, Path(name))
        user.folder.chmod(0o1777)
        program = (hunter.build / "examples/leaky_service").read_bytes()
        leaky = user.write("leaky", program, 0o755)
        dustpan = [*USER, release.folder / place / "bin/dustpan"]

        assert user.must(*dustpan, "--version") == f"dustpan {release.version}\n"
        for mode in ("run", "leaks", "assess"):
            assert "800000 requests" in user.must(*dustpan, mode, f"--json={mode}.json", leaky)
        assert user.read("run.json")["gc"]["reclaimed_bytes"] > 300 << 20
        assert "request_read" in functions(user.read("leaks.json")["leaks"]["sites"][0])
        assert user.read("assess.json")["assessment"]["unconfirmed_bytes"] > 0


def test_header_by_pkg_config(release: Release, hunter: Hunter) -> None:
    hunter.write("ask.c", "#include <dustpan.h>\nint main(void) { return !dustpan_collect(); }\n")
    hunter.write("Makefile", "CFLAGS = $(shell pkg-config --cflags dustpan)\n")
    search = f"PKG_CONFIG_PATH={release.prefix}/lib/pkgconfig"
    hunter.must("env", search, "make", "ask")
    hunter.must("env", search, "pkg-config", f"--exact-version={release.version}", "dustpan")
    assert hunter.run("./ask").returncode == 1
    hunter.must(release.prefix / "bin/dustpan", "run", "./ask")


def test_manual_page(release: Release, hunter: Hunter) -> None:
    done = hunter.run("man", "--warnings", "-l", release.prefix / "share/man/man1/dustpan.1")
    assert not done.stderr
    for text in ("dustpan assess [OPTIONS]", "--max-heap=SIZE", f"dustpan {release.version}"):
        assert text in done.stdout


def test_package(release: Release) -> None:
    depends = must("dpkg-deb", "--field", release.package, "Depends").split(",")
    assert {"libc6", "libdw1", "libjansson4", "libunwind8"} <= {name.split()[0] for name in depends}
    for line in must("dpkg-deb", "--contents", release.package).splitlines():
        mode, owner, *_ = line.split()
        assert owner == "root/root" and mode in ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--")
    installed = release.folder / "unpacked/usr"
    assert {*INSTALLED, "share/man/man1/dustpan.1.gz"} <= files_under(installed)
    assert "jemalloc" in (installed / "share/doc/dustpan/copyright").read_text()


def test_staged_install_and_uninstall(hunter: Hunter) -> None:
    stage = hunter.folder / "it's staged"
    prefix = stage / "opt/my tools"
    places = [f"BUILD={hunter.build}", f"DESTDIR={stage}", "PREFIX=/opt/my tools"]
    make = ["make", "--old-file=all", *places]
    must(*make, "install")
    assert {*INSTALLED, "share/man/man1/dustpan.1"} <= files_under(prefix)
    assert (prefix / "lib/pkgconfig/dustpan.pc").read_text().startswith("prefix=/opt/my\\ tools\n")
    (prefix / "bin/other").touch()
    must(*make, "uninstall")
    assert files_under(stage) == {"opt/my tools/bin/other"}


@pytest.mark.skipif(not (REPOSITORY / ".git").exists(), reason="needs a git checkout")
def test_tarball_has_what_a_clone_has(release: Release) -> None:
    listed = must("tar", "-tf", release.folder / f"dustpan-{release.version}.tar.gz").splitlines()
    packed = {name.split("/", 1)[1] for name in listed if not name.endswith("/")}
    git = ["git", "-c", "safe.directory=*", "ls-files"]
    tracked = set(must(*git).splitlines()) - set(must(*git, "--deleted").splitlines())
    assert tracked <= packed <= tracked | set(must(*git, "-o", "--exclude-standard").splitlines())


def test_exports_of_the_clang_build(release: Release, hunter: Hunter) -> None:
    assert own_exports(hunter, str(release.prefix / "lib/libdustpan.so")) == OWN_API


@pytest.mark.parametrize(
    "arguments",
    [
        ["tests/suites/test_conformance.py", "-k", " or ".join(CONFORMANCE_SAMPLE)],
        ["tests/leaks/test_kinds.py", "-p", "hunter", "--noconftest"],
    ],
    ids=["conformance", "leaks"],
)
def test_clang_build_passes(release: Release, hunter: Hunter, arguments: list[str]) -> None:
    """A build folder with clang's product, and the test programs that are already made."""
    for name in ("bin/dustpan", "lib/libdustpan.so"):
        shutil.copy(release.prefix / name, hunter.folder)
    (hunter.folder / "tests").symlink_to(hunter.build / "tests")
    python = ["env", "PYTHONPATH=tests/leaks", sys.executable, "-B", "-m", "pytest"]
    settings = ["-c", "tests/suites/pytest.ini", "-n2", f"--build={hunter.folder}"]
    assert " 0 failed" in must(*python, *settings, *arguments)
