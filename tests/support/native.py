"""Builds of the Rust and C++ samples."""

import json
import re
import shutil
from functools import cache
from pathlib import Path

from tests.support.commands import SAMPLES
from tools import environments

RUST = SAMPLES / "rust"
# A backtrace takes longer to print than the rest of a run.
QUIET = {"RUST_BACKTRACE": "0"}


def copy_package(source: Path, folder: Path, name: str, *edits: tuple[str, str]) -> Path:
    """A copy whose package and programs have `name` in theirs, with each pattern replaced."""
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("Cargo.lock", "target"))
    for path in [folder / "Cargo.toml", *folder.rglob("*.rs")]:
        text = path.read_text()
        for pattern, replacement in edits:
            text = re.sub(pattern, replacement, text)
        path.write_text(text)
    for program in folder.glob("src/bin/*.rs"):
        program.rename(program.with_stem(f"{program.stem}_{name}"))
    return folder


def lock_to_yanked(package: Path, crate: str, version: str) -> None:
    """Cargo takes a yanked release only if the lock file has it, and its sibling crates too."""
    manifest, lock = package / "Cargo.toml", package / "Cargo.lock"
    environments.cargo(package, "generate-lockfile")
    entry = rf'(name = "{crate}[\w-]*"\nversion = )".*"(\nsource = .*\n)checksum = .*\n'
    lock.write_text(re.sub(entry, rf'\1"{version}"\2', lock.read_text()))
    manifest.write_text(re.sub(r'"=[\d.]+"', f'"={version}"', manifest.read_text()))


def build_public_bug(name: str, form: str, folder: Path) -> Path:
    """The case's program, on the buggy or the fixed release."""
    source = RUST / "cases" / name
    case = json.loads((source / "case.json").read_text())
    edits = [(f'name = "{name}"', f'name = "{name}-{form}"')]
    if form == "fixed":
        edits += [(r'"=[\d.]+"', f'"={case["fixed"]}"'), *filter(None, [case.get("upgrade")])]
    package = copy_package(source, folder / form, form, *edits)
    if form == "buggy":
        lock_to_yanked(package, case["crate"], case[form])
    return environments.cargo(package, "build") / f"debug/{name}-{form}"


@cache
def cpp_case(build_type: str) -> Path:
    options = [f"-DCMAKE_BUILD_TYPE={build_type}"]
    folder = environments.cmake_build(SAMPLES / "cpp/cases", f"cases-{build_type}", *options)
    return folder / "read_or_timer"


def line_of(path: Path, text: str) -> int:
    """The number of the first line that holds the text."""
    lines = path.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)
