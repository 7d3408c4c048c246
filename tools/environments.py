"""Pythons from conda-forge and pinned virtualenvs, made on first use and then kept.

To get one by hand: python -m tools.environments 3.12 redis==4.5.3
"""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "halfdone-dev"
PYTHON_VERSIONS = ("3.10", "3.11", "3.12", "3.13", "3.14", "3.15")
OTHER_LOOPS = ("anyio==4.11.0", "trio==0.35.0", "uvloop==0.24.0")


class Unavailable(Exception):
    """A runtime or server is not on this machine, and could not be installed."""


def python(version: str) -> Path:
    """The interpreter of the newest CPython in a series such as "3.12"."""

    def create(prefix: Path) -> None:
        installer = Path(__file__).with_name("conda_install.py")
        _run(sys.executable, installer, CACHE / "conda", prefix, f"python={version}", "pip")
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


def debian_file(pattern: str) -> Path:
    """A file of a Debian package, whether ./dev unpacked that package or it is installed."""
    for root in (CACHE / "root", Path("/")):
        if matches := sorted(root.glob(pattern)):
            return matches[-1]
    raise Unavailable(f"/{pattern} is missing; ./dev test installs it")


def _cached(prefix: Path, create: Callable[[Path], None]) -> Path:
    # An environment cannot be moved once made, so a marker, not a rename, says that it is whole.
    complete = prefix / ".complete"
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with open(prefix.parent / f".{prefix.name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            create(prefix)
            complete.touch()
    return prefix


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    if done.returncode != 0:
        raise Unavailable(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")


if __name__ == "__main__":
    print(venv(sys.argv[1], sys.argv[2:]))
