"""However its runs are made, and with or without grouping, a sweep comes to the same verdicts.

A few programs of each runtime are always tried, and all of them with --thorough.
"""

import json
import shlex
import shutil

import pytest

from tests.support.commands import SAMPLES
from tests.support.findings import grades_in, kinds_in
from tests.support.native import QUIET, RUST, build_public_bug, cpp_case
from tests.support.servers import free_port
from tools import environments

FORMS = ["buggy", "fixed"]
CPP_PROGRAMS = ["channel_or_timer", "standalone_asio", "use_after_free", "read_or_timer"]


def each(names, always):
    return [
        pytest.param(
            name, form, marks=[pytest.mark.thorough] * (name not in always or form == "fixed")
        )
        for name in sorted(names)
        for form in FORMS
    ]


def folders(pattern):
    return [path.parent.name for path in SAMPLES.glob(pattern)]


def differences(one, other):
    return {id: (one.get(id), other.get(id)) for id in one | other if one.get(id) != other.get(id)}


def contradictions(one, other):
    """Where both have a verdict, and it is not the same."""
    return {
        id: pair
        for id, pair in differences(one, other).items()
        if not {None, "inconclusive"} & set(pair)
    }


def check_agreement(halfdone, *command, options=(), env=None, has_server=False):
    offline = {}

    def sweep(name, *more):
        result, report = halfdone.explore("-o", f"{name}.halfdone", *options, *more, env=env)
        assert report["shortfall"] is None, result
        offline[name] = {one["id"] for one in report["injections"] if one["offline"]}
        return grades_in(report), (result.status, sorted(kinds_in(report)))

    grades, answer = sweep("forked", "--live", "--", *command)
    # A real server's timing decides which aftermaths a run shows to be possible.
    compare = contradictions if has_server else differences
    boundaries = {id.split("-")[0] for id in grades}
    for style in ("replayed", "live"):
        other_grades, other_answer = sweep(style, "forked.halfdone", "--live", "--runs", style)
        assert (compare(grades, other_grades), other_answer) == ({}, answer), style
        assert {id.split("-")[0] for id in other_grades} == boundaries, style

    # A fork that misses its boundary would be made up for by a live run.
    assert has_server or offline["replayed"] == offline["forked"]

    all_grades, whole_answer = sweep("all", "forked.halfdone", "--live", "--exhaustive")
    assert (contradictions(grades, all_grades), whole_answer) == ({}, answer)
    if has_server:
        alone, (_, findings) = sweep("offline", "forked.halfdone", "--offline", "--exhaustive")
        assert contradictions(alone, all_grades) == {}
        assert set(findings) <= set(answer[1])


@pytest.mark.parametrize(
    ("name", "form"),
    each(
        folders("python/*/buggy.py"),
        {"stale_reply", "lost_item", "export_job", "thread_leak", "torn_file", "trio_lost_item"},
    ),
)
def test_python_sample(halfdone, loops, name, form):
    shutil.copytree(SAMPLES / "python" / name, halfdone.cwd, dirs_exist_ok=True)
    words = shlex.split((halfdone.cwd / f"{form}.txt").read_text().splitlines()[0])
    options = words[words.index("explore") + 1 : words.index("--")]
    check_agreement(halfdone, loops(), f"{form}.py", options=options)


@pytest.mark.parametrize(
    ("name", "form"), each(folders("python/cases/*/case.json"), {"redis-stale-reply"})
)
def test_python_case(halfdone, request, venv, name, form):
    folder = SAMPLES / "python/cases" / name
    case = json.loads((folder / "case.json").read_text())
    server = case["server"] and request.getfixturevalue(case["server"])
    env = server.env if server else {"HTTP_PORT": free_port()}
    python = venv(case[form]["python"], case[form]["pins"])
    check_agreement(halfdone, python, folder / "program.py", env=env, has_server=bool(server))


@pytest.mark.parametrize(
    ("name", "form"),
    each(
        (path.stem for path in RUST.glob("cases/small-services/src/bin/*.rs")),
        {"read_exact_select"},
    ),
)
def test_rust_program(halfdone, name, form):
    built = environments.cargo(RUST / "cases/small-services", "build")
    check_agreement(halfdone, built / "debug" / name, form, env=QUIET)


@pytest.mark.parametrize(
    ("name", "form"), each(folders("rust/cases/*/case.json"), {"tokio-postgres-begin"})
)
def test_rust_case(halfdone, request, name, form):
    case = json.loads((RUST / "cases" / name / "case.json").read_text())
    env = request.getfixturevalue(case["server"]).env | QUIET
    check_agreement(halfdone, build_public_bug(name, form, halfdone.cwd), env=env, has_server=True)


@pytest.mark.thorough
@pytest.mark.parametrize("suite", sorted(path.stem for path in RUST.glob("tests/*.rs")))
def test_cargo_suite(halfdone, suite):
    environments.cargo(RUST, "test", "--no-run")
    command = ("cargo", "test", "--manifest-path", RUST / "Cargo.toml", "--test", suite)
    check_agreement(halfdone, *command, env=environments.cargo_variables() | QUIET)


@pytest.mark.parametrize(("name", "form"), each([*CPP_PROGRAMS, "case"], {"channel_or_timer"}))
def test_cpp_program(halfdone, name, form):
    built = environments.cmake_build(SAMPLES / "cpp", "cpp-samples")
    check_agreement(halfdone, cpp_case("Debug") if name == "case" else built / name, form)


@pytest.mark.thorough
@pytest.mark.parametrize("suite", sorted(path.stem for path in SAMPLES.glob("cpp/*_test.cpp")))
def test_google_test_suite(halfdone, suite):
    built = environments.cmake_build(SAMPLES / "cpp", "cpp-samples")
    # Some fail by themselves, and a baseline must pass.
    failing = "PartialFlush.Buggy:QueueItem.Buggy:StateUnderLock.Buggy"
    check_agreement(halfdone, built / suite, f"--gtest_filter=-{failing}")
