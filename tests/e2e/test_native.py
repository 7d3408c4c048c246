"""Compiled programs: launchers, and builds that lack symbols."""

import re
import shutil

import pytest

from tests.support.commands import SAMPLES
from tests.support.findings import RECORDING, explore_buggy, explore_fixed
from tests.support.native import QUIET, RUST, cpp_case
from tools import environments


def test_ctest_runs_once_and_its_tests_are_told_apart(halfdone):
    program = cpp_case("Debug")
    tests = [f'add_test({form} "{program}" {form})\n' for form in ["fixed", "buggy"]]
    (halfdone.cwd / "CTestTestfile.cmake").write_text("".join(tests))
    result, report = halfdone.explore("-o", RECORDING, "--", "ctest")
    assert result.expect(1).stdout.count("100% tests passed") == 1
    assert len(report["processes"]) == 2
    [finding] = report["findings"]
    assert "in the test read_or_timer buggy" in finding["circumstance"]
    halfdone("replay", RECORDING, "--finding", 1).expect(1)


@pytest.mark.parametrize(
    ("option", "said"), [("--strip-all", "is stripped"), ("--strip-debug", "no debug information")]
)
@pytest.mark.parametrize("language", ["rust", "cpp"])
def test_a_stripped_program_is_explored_and_says_what_it_lacks(
    halfdone, plain, language, option, said
):
    if language == "rust":
        built = environments.cargo(RUST / "cases/small-services", "build", "--release")
        shutil.copy(built / "release/read_exact_select", halfdone.cwd / "bare")
    else:
        shutil.copy(cpp_case("RelWithDebInfo"), halfdone.cwd / "bare")
    plain("strip", option, "bare").expect(0)
    explore_fixed(halfdone, "--", "./bare", "fixed", env=QUIET)
    explored = explore_buggy(halfdone, "--", "./bare", "buggy", env=QUIET)
    assert re.search(f"halfdone: bare .*{said}.*debug = true", explored.stderr), explored


def test_a_script_is_run_again_as_a_whole(halfdone):
    explored = explore_buggy(
        halfdone, "--", "sh", "-c", f"true && {cpp_case('Debug')} buggy && true"
    )
    assert "in the test" not in explored.stderr


def test_kj_and_callbacks_need_no_adapter_and_google_tests_are_told_apart(halfdone):
    program = environments.cmake_build(SAMPLES / "cpp", "cpp-samples") / "unchanged_test"
    explore_fixed(halfdone, "--", program, "--gtest_filter=*.Fixed")
    explored = explore_buggy(halfdone, "--", program)
    assert sorted(re.findall(r"in the test (\S+)", explored.stderr)) == [
        "AsioFeed.Buggy",
        "KjFeed.Buggy",
    ]
    assert re.findall(r"^finding \d: (\S+)", explored.stderr, re.MULTILINE) == ["lost-input"] * 2
