"""The tests in samples/rust, under `cargo test`: unchanged ones, and those that use the crate."""

import re

import pytest

from tests.support.commands import Halfdone, run
from tests.support.findings import RECORDING
from tests.support.native import QUIET, RUST, line_of
from tools import environments

# For each buggy test: its kind, the line that is cancelled, and something that the report says.
EXPECTED = {
    "unchanged": {
        "stale_reply": ("stale-reply", "server.read_u8().await.unwrap()", "reply was never read"),
        "left_busy": ("broken-invariant", "server.write_u8(number)", '"busy"'),
        "slow_step": ("broken-invariant", "from_millis(5)", "money was lost"),
        "blocking_job": ("broken-invariant", "match timeout(", "left: 98, right: 97"),
        "smol_read": ("lost-input", "feed.read_exact(", 'read "1" from'),
    },
    "traced": {
        "aborted_under_lock": ("broken-invariant", "    yield_now().await;", "left: 90"),
        "item_before_permit": ("lost-input", "slots.acquire().await", "took item 1 from mpsc"),
        "notification_before_reply": ("lost-input", "(&mut result)", "took notification 1"),
        "future_never_polled_again": ("broken-invariant", 'push("saved")', "never polled again"),
    },
    "contracts": {
        "cancel_after_commit": ("cancel-after-commit", "sleep(MOMENT)", "Bank::charge succeeded"),
        "publish_after_ack": ("publish-after-ack", "yield_now()", "Exports::publish published"),
    },
    "checks": {
        "partial_flush": ("not-restartable", "pause().await", '"5:5:hello"'),
        "item_taken_before_suspending": ("lost-input", "pause().await", "took item 1"),
        "state_under_lock": ("not-restartable", "yield_now()", "returned 90, not 100"),
        "latent_read": ("lost-input", "feed.read_u32()", "after only 1 byte"),
    },
}


@pytest.fixture(scope="module")
def env():
    environments.cargo(RUST, "test", "--no-run")
    return environments.cargo_variables() | QUIET


def cargo_test(suite, *arguments):
    return "cargo", "test", "--manifest-path", RUST / "Cargo.toml", "--test", suite, *arguments


def name_of_test(finding):
    return re.search(r"in the test (\S+)", finding["circumstance"])[1]


@pytest.mark.parametrize("suite", EXPECTED)
def test_each_buggy_test_has_one_finding_and_no_other_has_any(halfdone, env, suite):
    result, report = halfdone.explore("-o", RECORDING, "--", *cargo_test(suite), env=env)
    result.expect(1)
    assert (report["runs"]["inconclusive"], report["runs"]["suspected"]) == (0, 0), result
    found = sorted(name_of_test(finding) for finding in report["findings"])
    assert found == sorted(f"buggy_{name}" for name in EXPECTED[suite]), result

    source = RUST / f"tests/{suite}.rs"
    lines = source.read_text().splitlines()
    paragraphs = re.split(r"^finding \d+", result.stderr, flags=re.MULTILINE)[1:]
    for number, (finding, text) in enumerate(zip(report["findings"], paragraphs, strict=True), 1):
        kind, awaited, said = EXPECTED[suite][name_of_test(finding).removeprefix("buggy_")]
        own = next(frame for frame in finding["stack"] if frame["file"] == str(source))
        assert finding["kind"] == kind, text
        assert awaited in lines[own["line"] - 1], text
        assert said in text
        assert "diverged" not in halfdone("replay", RECORDING, "--finding", number).stderr


@pytest.mark.parametrize("suite", EXPECTED)
def test_fixed_and_clean_tests_pass(halfdone, env, suite):
    result, report = halfdone.explore("--", *cargo_test(suite, "--", "--skip", "buggy"), env=env)
    result.expect(0)
    assert report["runs"]["clean"] > 0


def test_checks_name_the_boundary_in_plain_cargo_test(tmp_path, env):
    result = run(*cargo_test("checks"), cwd=tmp_path, env=env).expect(101)
    assert sorted(re.findall(r"^test (\w+) \.\.\. FAILED", result.stdout, re.MULTILINE)) == [
        "buggy_item_taken_before_suspending",
        "buggy_partial_flush",
        "buggy_state_under_lock",
    ]
    assert "boundary 1 of 1, while it was pending, a fresh call returned 90, not" in result.stdout


def test_the_crates_own_tests(env):
    environments.cargo(RUST.parents[1] / "recorder/adapters/rust", "test")


def test_cargo_builds_once_and_for_real_and_is_not_recorded(halfdone, env):
    package = halfdone.cwd / "fresh"
    (package / "src").mkdir(parents=True)
    (package / "Cargo.toml").write_text(
        '[package]\nname = "fresh"\nedition = "2021"\n[workspace]\n'
    )
    (package / "build.rs").write_text("fn main() {}\n")
    (package / "src/lib.rs").write_text('#[test]\nfn passes() { println!("ran") }\n')
    inside = Halfdone(package, halfdone.config)
    variables = env | {"CARGO_TARGET_DIR": package / "target"}
    result, report = inside.explore("--", "cargo", "test", env=variables)
    assert "nothing to inject" in result.expect(3).stderr
    assert (package / "target/debug/deps").is_dir()
    programs = [process["command"][0] for process in report["processes"]]
    assert len(programs) == 1, programs
    assert "/deps/fresh-" in programs[0]


def test_a_plain_recording_is_explored_and_replayed(halfdone, env):
    command = cargo_test("traced", "--", "buggy_item_before_permit")
    halfdone("record", "-o", "plain.halfdone", "--", *command, env=env).expect(0)
    assert "1 passed" in halfdone("replay", "plain.halfdone").expect(0).stdout
    result, report = halfdone.explore("plain.halfdone", env=env)
    assert [finding["kind"] for finding in report["findings"]] == ["lost-input"], result


def test_an_injection_has_one_id_alone_and_in_a_suite(halfdone, env):
    def ids(*filters):
        command = cargo_test("unchanged", "--", "buggy_stale", *filters)
        _, report = halfdone.explore("-o", RECORDING, "--", *command, env=env)
        return {one["id"] for one in report["injections"] if one["grade"] == "confirmed"}

    alone = ids()
    assert alone
    assert alone <= ids("blocking_job")
    for injection in alone:
        assert (
            "left: 2" in halfdone("replay", RECORDING, "--cancel-at", injection).expect(101).stderr
        )


def test_someone_elses_recording_shows_each_test_before_it_runs_it(halfdone, env, tmp_path_factory):
    command = cargo_test("unchanged", "--", "buggy_stale")
    halfdone("record", "-o", RECORDING, "--", *command, env=env).expect(0)
    stranger = Halfdone(halfdone.cwd, tmp_path_factory.mktemp("stranger"))
    refused = stranger("explore", RECORDING, env=env).expect(2)
    assert "/deps/unchanged-" in refused.stderr


@pytest.mark.parametrize(
    ("contracts", "status", "said"),
    [
        (
            '[[suppress]]\nfunction = "unchanged::read_on_smol"\nreason = "known"',
            0,
            "suppressed at",
        ),
        ('idempotent = ["unchanged::asq"]', 2, "matches no function of this program"),
        ('commit = ["ask"]', 2, "must report its own"),
    ],
)
def test_contracts_name_functions_that_report_nothing(halfdone, env, contracts, status, said):
    (halfdone.cwd / "rules.toml").write_text(contracts)
    command = cargo_test("unchanged", "--", "buggy_smol" if status == 0 else "buggy_stale")
    result = halfdone("explore", "--contracts", "rules.toml", "--", *command, env=env)
    assert said in result.expect(status).stderr


def test_show_lists_spawned_tasks_and_their_awaits(halfdone, env):
    command = cargo_test("traced", "--", "fixed_aborted_under_lock")
    halfdone("explore", "-o", RECORDING, "--", *command, env=env).expect(0)
    shown = halfdone("show", RECORDING).expect(0).stdout
    assert re.search(r"traced::abort_transfers.*cancelled", shown), shown
    assert f"traced.rs:{line_of(RUST / 'tests/traced.rs', 'sleep(PATIENCE)')}" in shown
