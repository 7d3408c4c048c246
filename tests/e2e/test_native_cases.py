"""Rust and C++ programs that know nothing of halfdone: made-up ones, and public bugs."""

import json
import re
from pathlib import Path

import pytest

from tests.support.commands import SAMPLES
from tests.support.findings import RECORDING, explore_buggy, explore_fixed
from tests.support.native import QUIET, RUST, build_public_bug, copy_package, cpp_case, line_of
from tools import environments

SERVICES = RUST / "cases/small-services"
PANICKED = 101

# The kind, and the await that is cancelled.
PROGRAMS = {
    "read_exact_select": ("lost-input", "tokio::select!"),
    "write_all_select": ("torn-output", "tokio::select!"),
    "mpsc_take_then_await": ("lost-input", "self.limiter.read_u8()"),
}
ON_MANY_THREADS = [('"current_thread"', '"multi_thread"'), ('"rt"', '"rt-multi-thread"')]


def first_finding(halfdone):
    return json.loads((halfdone.cwd / "report.json").read_text())["findings"][0]


def replays_alike(halfdone, status, times=100):
    said = {
        halfdone("replay", RECORDING, "--finding", 1).expect(status).stderr for _ in range(times)
    }
    assert len(said) == 1, said
    return said.pop()


@pytest.mark.parametrize("profile", ["debug", "release"])
@pytest.mark.parametrize("threads", ["one", "many"])
def test_rust_programs(halfdone, tmp_path, threads, profile):
    package, suffix = SERVICES, ""
    if threads == "many":
        suffix = f"_{profile}"
        package = copy_package(SERVICES, tmp_path / "copy", profile, *ON_MANY_THREADS)
    built = environments.cargo(package, "build", *["--release"] * (profile == "release")) / profile
    for name, (kind, awaited) in PROGRAMS.items():
        program, source = built / f"{name}{suffix}", package / f"src/bin/{name}{suffix}.rs"
        explore_fixed(halfdone, "--", program, "fixed", env=QUIET)
        explore_buggy(halfdone, "--", program, "buggy", kind=kind, env=QUIET)
        own = [frame for frame in first_finding(halfdone)["stack"] if Path(frame["file"]) == source]
        assert own[0]["line"] == line_of(source, awaited)
        assert re.fullmatch(rf"{name}{suffix}::(Worker::)?\w+_buggy", own[0]["function"])
        assert "assertion `left == right` failed" in replays_alike(halfdone, PANICKED)


@pytest.mark.parametrize("build_type", ["Debug", "RelWithDebInfo"])
def test_asio_program_is_reported_by_its_coroutine(halfdone, build_type):
    program = cpp_case(build_type)
    explore_fixed(halfdone, "--", program, "fixed")
    explore_buggy(halfdone, "--", program, "buggy", kind="lost-input")
    frame = first_finding(halfdone)["stack"][0]
    assert frame["function"] == "next_buggy"
    assert Path(frame["file"]) == SAMPLES / "cpp/cases/read_or_timer.cpp"
    assert "failed: got" in replays_alike(halfdone, 1)


@pytest.mark.parametrize(
    "name", sorted(path.parent.name for path in RUST.glob("cases/*/case.json"))
)
def test_public_bug(halfdone, request, tmp_path, name):
    source = RUST / "cases" / name
    case = json.loads((source / "case.json").read_text())
    server = request.getfixturevalue(case["server"])
    env = server.env | QUIET

    fixed, buggy = (build_public_bug(name, form, tmp_path) for form in ("fixed", "buggy"))
    explore_fixed(halfdone, "--live", "--", fixed, env=env)
    explored = explore_buggy(halfdone, "--live", "--", buggy, kind=case["kind"], env=env)
    assert f"{case['crate']}-{case['buggy']}/" in explored.stderr.replace("-core", "")
    finding = first_finding(halfdone)
    assert re.search("BEGIN|profile:ada", finding["leaks"][0]["summary"]), explored
    assert finding["stack"][-1]["line"] == line_of(source / "src/main.rs", "match timeout(")
    server.stop()
    replays_alike(halfdone, PANICKED, times=3)
