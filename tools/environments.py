"""Pythons, virtualenvs and builds of samples, made on first use and then kept.

To get one by hand: python -m tools.environments 3.12 redis==4.5.3
"""

import fcntl
import os
import re
import shutil
import subprocess
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "halfdone-dev"
PYTHON_VERSIONS = ("3.10", "3.11", "3.12", "3.13", "3.14", "3.15")
OLDEST_RUST = 85
OTHER_LOOPS = ("anyio==4.11.0", "trio==0.35.0", "uvloop==0.24.0")


class Unavailable(Exception):
    """A runtime or server is not on this machine, and could not be installed."""


def python(version: str) -> Path:
    """The interpreter of the newest CPython in a series such as "3.12"."""

    def create(prefix: Path) -> None:
        _conda(prefix, f"python={version}", "pip")
        # Start-up should be the same on every run, and not include compiling.
        library = prefix / "lib" / f"python{version}"
        _run(prefix / "bin/python", "-m", "compileall", "-q", "-x", "/tests?/", library)

    return _cached(CACHE / "pythons" / version, create) / "bin/python"


def venv(version: str, pins: Sequence[str] = ()) -> Path:
    """The interpreter of a virtualenv that holds these requirements, compiled to bytecode."""

    def create(prefix: Path) -> None:
        base = python(version)
        _run(base, "-m", "venv", "--without-pip", prefix)
        if pins:
            _run(base, "-m", "pip", "--python", prefix / "bin/python", "install", "--quiet", *pins)

    name = "_".join(re.sub(r"[^\w.]+", "-", part) for part in [version, *sorted(pins)])
    return _cached(CACHE / "venvs" / name, create) / "bin/python"


def cmake_build(source: Path, name: str, *options: str) -> Path:
    """The folder in which a CMake project has been brought up to date."""
    # Each checkout has its own, since a build folder remembers its sources.
    folder = CACHE / "builds" / f"{name}-{zlib.crc32(bytes(source.resolve())):08x}"
    with _locked(folder):
        _run("cmake", "-S", source, "-B", folder, "-GNinja", *options)
        _run("cmake", "--build", folder, "--parallel", "1", failure=RuntimeError)
    return folder


def rust_programs() -> Path:
    """The folder of a cargo that is new enough: the one on the PATH, or else conda-forge's."""
    if cargo := shutil.which("cargo"):
        told = subprocess.run([cargo, "clippy", "--version"], capture_output=True, text=True)
        if (minor := re.search(r"0\.1\.(\d+)", told.stdout)) and int(minor[1]) >= OLDEST_RUST:
            return Path(cargo).parent
    return _cached(CACHE / "rust", lambda prefix: _conda(prefix, "rust")) / "bin"


def cargo_variables() -> dict[str, str]:
    """All packages share one target folder, and so their dependencies."""
    return {
        "PATH": f"{rust_programs()}{os.pathsep}{os.environ['PATH']}",
        "CARGO_TARGET_DIR": str(CACHE / "builds/cargo"),
        "CARGO_INCREMENTAL": "0",
    }


def cargo(package: Path, *arguments: str) -> Path:
    """Runs cargo in a package's folder, and gives the target folder."""
    variables = cargo_variables()
    _run("cargo", *arguments, cwd=package, env=os.environ | variables, failure=RuntimeError)
    return Path(variables["CARGO_TARGET_DIR"])


def _conda(prefix: Path, *packages: str) -> None:
    installer = Path(__file__).with_name("conda_install.py")
    _run(sys.executable, installer, CACHE / "conda", prefix, *packages)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.parent / f".{folder.name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def debian_file(pattern: str) -> Path:
    """A file of a Debian package, whether ./dev unpacked that package or it is installed."""
    for root in (CACHE / "root", Path("/")):
        if matches := sorted(root.glob(pattern)):
            return matches[-1]
    raise Unavailable(f"/{pattern} is missing; ./dev test installs it")


def _cached(prefix: Path, create: Callable[[Path], None]) -> Path:
    # An environment cannot be moved once made, so a marker, not a rename, says that it is whole.
    complete = prefix / ".complete"
    with _locked(prefix):
        if not complete.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            create(prefix)
            complete.touch()
    return prefix


def _run(
    *command: str | Path,
    cwd: Path | None = None,
    env: dict[str, str] | None = None,
    failure: type[Exception] = Unavailable,
) -> None:
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, cwd=cwd, env=env)
    if done.returncode != 0:
        raise failure(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")


if __name__ == "__main__":
    print(venv(sys.argv[1], sys.argv[2:]))
