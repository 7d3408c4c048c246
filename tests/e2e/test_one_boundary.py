"""explore --cancel-at and --add, which the window's "cancel here" is made of."""

import shutil
from dataclasses import replace

import pytest

from tests.support.commands import HALFDONE_FAILED, SAMPLES
from tests.support.findings import RECORDING, kinds_in


def grades(report):
    return {injection["id"]: injection["grade"] for injection in report["injections"]}


def explore_sample(halfdone, python, name):
    program = SAMPLES / "python" / name / "buggy.py"
    return halfdone.explore("-o", RECORDING, "--", python, program)[1]


@pytest.mark.parametrize("name", ["own_cancel", "leaked_lock", "export_job"])
def test_each_injection_alone_gets_the_verdict_of_the_sweep(halfdone, python, name):
    swept = grades(explore_sample(halfdone, python, name))
    assert {"clean", "confirmed"} == set(swept.values())
    for injection, grade in sorted(swept.items())[:: 1 + len(swept) // 16]:
        _, alone = halfdone.explore("-o", "one.halfdone", "--cancel-at", injection, RECORDING)
        assert grades(alone) == {injection: grade}


def test_added_runs_replay_and_findings_keep_their_numbers(halfdone, python):
    report = explore_sample(halfdone, python, "leaked_lock")
    for injection in grades(report):
        result, more = halfdone.explore(
            "--add", "--cancel-at", injection, "-o", RECORDING, RECORDING
        )
        assert (kinds_in(more), grades(more)) == (kinds_in(report), grades(report)), result
    for injection, grade in grades(report).items():
        status = halfdone("replay", RECORDING, "--cancel-at", injection).status
        assert status != HALFDONE_FAILED
        assert grade == "clean" or status != 0


def test_another_users_runs_do_not_become_ones_own(halfdone, python, tmp_path_factory):
    stranger = replace(halfdone, config=tmp_path_factory.mktemp("stranger"))
    explore_sample(stranger, python, "leaked_lock")
    halfdone("explore", "--add", "--trust", "-o", "more.halfdone", RECORDING).expect(1)
    refused = halfdone("replay", "more.halfdone", "--finding", 1).expect(HALFDONE_FAILED)
    assert "not made by you" in refused.stderr


@pytest.mark.parametrize("place", ["nowhere", "1:0"])
def test_a_place_that_is_no_boundary_is_an_error(halfdone, python, place):
    explore_sample(halfdone, python, "leaked_lock")
    result = halfdone("explore", "--cancel-at", place, RECORDING).expect(2)
    assert f"no boundary or injection {place}" in result.stderr


def test_nothing_is_added_once_the_source_has_changed(halfdone, python):
    shutil.copytree(SAMPLES / "python/leaked_lock", halfdone.cwd, dirs_exist_ok=True)
    halfdone("explore", "-o", RECORDING, "--", python, "buggy.py").expect(1)
    shutil.copy(halfdone.cwd / "fixed.py", halfdone.cwd / "buggy.py")
    assert "buggy.py has changed" in halfdone("explore", "--add", RECORDING).expect(2).stderr
    halfdone("explore", "--afresh", RECORDING).expect(0)
