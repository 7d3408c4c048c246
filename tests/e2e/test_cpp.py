"""The C++ headers: their samples, plainly and explored, and the ways of using their package.

A `// cancelled: NAME` comment in a source marks the line that a report must point at.
"""

import re
from pathlib import Path

import pytest

from tests.support.commands import REPO, SAMPLES
from tests.support.findings import RECORDING, explore_fixed, kinds_in
from tools import environments

HEADERS = REPO / "recorder/adapters/cpp"
CHECKS = Path(__file__).parent / "programs/cpp_package"
ADAPTERS = ["asio", "kj", "coro"]

# The mark, what a fresh call returns, and the kind.
ASSERTED = {
    "PartialFlush": ("flush", '"<a f<a frame>", not "<a frame>"', "torn-output"),
    "QueueItem": ("queue", '"toast", not "tea"', "lost-input"),
    "StateUnderLock": ("lock", "990, not 1000", "not-restartable"),
}
# Tests that pass until halfdone cancels something: the mark, and the kind.
ORDINARY = {
    "Restartable": ("queue", "lost-input"),
    "Acknowledgment": ("acknowledgment", "publish-after-ack"),
}
OF_ONE_ADAPTER = {
    "asio": {"Commit": ("commit", "cancel-after-commit")},
    "kj": {"DroppedRead": ("read", "lost-input")},
    "coro": {"StopRequest": ("lock", "broken-invariant")},
}
BUGGY_TESTS = [
    pytest.param(adapter, suite, facts[0], facts[-1], id=f"{adapter}-{suite}")
    for adapter in ADAPTERS
    for suite, facts in (ASSERTED | ORDINARY | OF_ONE_ADAPTER[adapter]).items()
]
# The mark, the kind, and what the witness prints.
PROGRAMS = {
    "channel_or_timer": ("receive", "lost-input", r"order \d was never served"),
    "standalone_asio": ("report", "torn-output", "the peer got a torn line"),
    "use_after_free": ("upload", "broken-invariant", "AddressSanitizer: heap-use-after-free"),
}


@pytest.fixture(scope="module")
def built():
    return environments.cmake_build(SAMPLES / "cpp", "cpp-samples")


def marked_line(source, mark):
    lines = source.read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.endswith(f"// cancelled: {mark}"))
    return number


def explore_buggy(halfdone, *command, source, mark, kind):
    """Expects a confirmed finding of `kind` at the mark. Gives the replay of its witness."""
    result, report = halfdone.explore("-o", RECORDING, "--", *command)
    result.expect(1)
    place = (source, marked_line(SAMPLES / "cpp" / source, mark))
    numbers = [
        number
        for number, finding in enumerate(report["findings"], 1)
        if (finding["kind"], finding["grade"]) == (kind, "confirmed")
        and place in [(Path(frame["file"]).name, frame["line"]) for frame in finding["stack"]]
    ]
    assert numbers, result
    return halfdone("replay", RECORDING, "--finding", numbers[0])


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_assert_cancel_safe_fails_the_buggy_tests_and_no_others(plain, built, adapter):
    result = plain(built / f"{adapter}_test").expect(1)
    failures = re.findall(r'description "(.*)" thrown.*\n\[  FAILED  \] (\S+)', result.stdout)
    assert [test for _, test in failures] == [f"{suite}.Buggy" for suite in ASSERTED], result
    assert f" {len(ASSERTED)} FAILED TESTS" in result.stdout, result
    place = r"kj_test\+0x[0-9a-f]+" if adapter == "kj" else rf"{adapter}_test\.cpp:\d+"
    for (message, _), (_, returned, _) in zip(failures, ASSERTED.values(), strict=True):
        story = rf"after a cancel at boundary \d of \d \({place}\), while it was pending,"
        assert re.fullmatch(f"{story} a fresh call returned {re.escape(returned)}", message)


@pytest.mark.parametrize(("adapter", "suite", "mark", "kind"), BUGGY_TESTS)
def test_buggy_test_is_confirmed_at_its_line(halfdone, built, adapter, suite, mark, kind):
    command = (built / f"{adapter}_test", f"--gtest_filter={suite}.Buggy")
    witness = explore_buggy(halfdone, *command, source=f"{adapter}_test.cpp", mark=mark, kind=kind)
    # A broken contract is harm that the test itself does not see.
    fails = kind not in ("cancel-after-commit", "publish-after-ack")
    witness.expect(1 if fails else 0)
    assert (f"[  FAILED  ] {suite}.Buggy" in witness.stdout) == fails, witness


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_fixed_and_clean_tests_have_no_finding(halfdone, built, adapter):
    explore_fixed(halfdone, "--", built / f"{adapter}_test", "--gtest_filter=*.Fixed:*.Clean")


def test_suppression_sets_a_finding_aside_with_its_reason(halfdone, built):
    result, _ = halfdone.explore("--", built / "asio_test", "--gtest_filter=Commit.Suppressed")
    result.expect(0)
    assert "the bank refunds what has no audit record" in result.stderr, result


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_passes_plainly_and_is_confirmed_when_explored(halfdone, plain, built, name):
    mark, kind, failure = PROGRAMS[name]
    plain(built / name, "buggy").expect(0)
    source = f"{name}.cpp"
    witness = explore_buggy(halfdone, built / name, "buggy", source=source, mark=mark, kind=kind)
    witness.expect(1)
    assert re.search(failure, witness.stderr), witness


def test_linking_the_target_is_enough_to_get_the_line_in_a_release_build(halfdone, built):
    result, report = halfdone.explore("-o", RECORDING, "--", built / "read_or_timer", "buggy")
    result.expect(1)
    assert kinds_in(report) == [("lost-input", "confirmed")], result
    awaiting, caller = report["findings"][0]["stack"]
    assert (awaiting["function"], caller["function"]) == ("next_buggy", "collect"), result
    lines = Path(awaiting["file"]).read_text().splitlines()
    # GCC numbers a co_await by its last line, and this one has two.
    assert "co_await (asio::async_read" in "".join(lines[: awaiting["line"]][-2:]), result
    assert "co_await next(conn)" in lines[caller["line"] - 1], result
    halfdone("replay", RECORDING, "--finding", 1).expect(1)


@pytest.mark.parametrize("name", [*PROGRAMS, "read_or_timer"])
def test_fixed_program_has_no_finding(halfdone, plain, built, name):
    plain(built / name, "fixed").expect(0)
    explore_fixed(halfdone, "--", built / name, "fixed")


def install(plain, prefix):
    plain("cmake", "-S", HEADERS, "-B", "headers", "-GNinja").expect(0)
    plain("cmake", "--install", "headers", "--prefix", prefix).expect(0)
    return f"-DCMAKE_PREFIX_PATH={prefix}"


@pytest.mark.parametrize("way", ["in the checkout", "as a subdirectory", "installed"])
def test_package_is_usable(plain, tmp_path, way):
    option = {
        "in the checkout": f"-Dhalfdone_DIR={HEADERS}",
        "as a subdirectory": f"-DHALFDONE_SOURCE={HEADERS}",
    }.get(way) or install(plain, tmp_path / "prefix")
    plain("cmake", "-S", CHECKS, "-B", "build", "-GNinja", option).expect(0)
    plain("cmake", "--build", "build").expect(0)

    said = plain(tmp_path / "build/checks").expect(0).stdout.splitlines()

    def at(mark):
        return f"checks.cpp:{marked_line(CHECKS / 'checks.cpp', mark)}"

    assert said == [
        "safe: passed",
        "wrong: the call, with nothing cancelled, returned 0, not 1",
        f"pending: after a cancel at boundary 2 of 2 ({at('pending')}), while it was pending, "
        "a fresh call returned -1, not 0",
        f"ready: after a cancel at boundary 1 of 1 ({at('ready')}), when it was ready to resume, "
        "a fresh call returned -1, not 0",
        f"goes on: after a cancel at boundary 1 of 1 ({at('goes on')}), while it was pending, "
        "the cancelled call returned -1, not 0",
        'throws: the call, with nothing cancelled, threw "no stock"',
        f"hangs: the call, with nothing cancelled, did not end, and waits at {at('hangs')}",
        "hook: no hook",
        "no outlet: an acknowledgment needs a publication, a file or a socket",
        "no reason: a suppression needs a reason",
    ]


@pytest.mark.parametrize(
    ("own", "recorded"),
    [(name, name) for name in ("Detail", "TaskOutcome", "CallOutcome", "Canceller", "Role")]
    + [("Notice", "NoticeKind")],
)
def test_enumerations_are_numbered_as_in_the_recording(own, recorded):
    """The headers are installed without the schema, so they repeat it."""
    header = (HEADERS / "include/halfdone/detail/probe.hpp").read_text()
    schema = (REPO / "formats/recording.capnp").read_text()
    names = re.findall(r"\w+", re.search(rf"enum class {own} [^{{]*{{([^}}]*)", header)[1])
    numbered = re.findall(r"(\w+) @(\d+);", re.search(rf"enum {recorded} {{([^}}]*)", schema)[1])
    numbers = {name.lower(): int(number) for name, number in numbered}
    assert [numbers[name.replace("_", "")] for name in names] == list(range(len(names)))
