"""A sweep that is split with --shard and joined with merge finds what a whole one does."""

import json

import pytest

from tests.support.commands import HALFDONE_FAILED, SAMPLES
from tests.support.findings import RECORDING, grades_in, kinds_in, write_files
from tests.support.native import QUIET, RUST
from tests.support.user import BUGGY, FIXED
from tools import environments

BUGS = ["stale_reply", "torn_output", "pool_slot", "leaked_lock"]


def merge(halfdone, *names):
    result = halfdone("merge", *names, "-o", RECORDING, "--json", "-").expect(0)
    return result, json.loads(result.stdout)


def check_shards(halfdone, count, *command, env=None):
    _, whole = halfdone.explore("--", *command, env=env)
    sizes = []
    for index in range(1, count + 1):
        _, share = halfdone.explore("--shard", f"{index}/{count}", "--", *command, env=env)
        sizes.append(share["runs"]["total"])
    result, joined = merge(halfdone, *halfdone.cwd.glob("shard-*.halfdone"))
    assert sorted(kinds_in(joined)) == sorted(kinds_in(whole)), result
    assert grades_in(joined) == grades_in(whole), result
    assert (joined["runs"], joined["shortfall"]) == (whole["runs"], None)
    assert max(sizes) < sum(sizes) == whole["runs"]["total"]
    for number in range(1, len(joined["findings"]) + 1):
        replayed = halfdone("replay", RECORDING, "--finding", number)
        assert replayed.status not in (0, HALFDONE_FAILED), replayed
    return whole


def test_one_program(halfdone, python):
    assert check_shards(halfdone, 3, python, BUGGY)["findings"]


def test_a_pytest_suite(halfdone, venv):
    for name in BUGS:
        source = (SAMPLES / "python" / name / "buggy.py").read_text()
        test = f"{source}\n\ndef test_it():\n    asyncio.run(main())\n"
        write_files(halfdone.cwd, {f"test_{name}.py": test})
    whole = check_shards(halfdone, 3, venv("3.12", ["pytest==9.2.0"]), "-m", "pytest", "-q")
    assert len(whole["findings"]) >= len(BUGS)


def test_a_cargo_suite(halfdone):
    environments.cargo(RUST, "test", "--no-run")
    command = ("cargo", "test", "--manifest-path", RUST / "Cargo.toml", "--test", "unchanged")
    env = environments.cargo_variables() | QUIET
    assert check_shards(halfdone, 2, *command, env=env)["findings"]


def test_a_missing_shard_is_named_until_it_is_merged(halfdone, python):
    for index in (1, 2, 3):
        halfdone("explore", "--shard", f"{index}/3", "-o", index, "--", python, FIXED).expect(0)
    result, _ = merge(halfdone, 1, 3)
    assert "only shard 1 and 3 of 3" in result.stderr, result
    result, report = merge(halfdone, RECORDING, 2)
    assert "shard" not in result.stderr, result
    assert report["shortfall"] is None


def test_merge_refuses_what_is_not_one_sweep(halfdone, python):
    for name, shard, program in [("a", "1/2", FIXED), ("b", "1/3", FIXED), ("c", "2/2", BUGGY)]:
        halfdone("explore", "--shard", shard, "-o", name, "--", python, program)
    halfdone("record", "-o", "d", "--", python, FIXED).expect(0)
    for other, why in [
        ("a", "shard 1/2 is there twice"),
        ("b", "not shards of one sweep"),
        ("c", "c is of another command"),
        ("d", "d holds no sweep"),
    ]:
        assert why in halfdone("merge", "a", other, "-o", RECORDING).expect(2).stderr
    assert not (halfdone.cwd / RECORDING).exists()


@pytest.mark.parametrize("share", ["0/2", "3/2", "2", "1/0", "a/b", "-1/2"])
def test_a_share_that_is_none_is_refused(halfdone, share):
    assert "not a share" in halfdone("explore", f"--shard={share}", "--", "true").expect(2).stderr
