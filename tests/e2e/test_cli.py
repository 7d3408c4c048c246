"""The commands, options and exit statuses of the contract, as a user meets them."""

import json
import re
import shlex
import shutil
import time
from dataclasses import replace

import pytest

from tests.support.commands import HALFDONE_FAILED, HUNG, Halfdone, finish
from tests.support.user import (
    BUGGY,
    CLIENT,
    FIXED,
    NAP,
    RUN,
    boundary_ids,
    chunk_spans,
    install,
    names_in,
    peer,
    shown,
    write,
)
from tools import environments

FAILURE = {"record": HALFDONE_FAILED, "replay": HALFDONE_FAILED, "explore": 2, "show": 2}
GRADES = ("clean", "confirmed", "suspected", "inconclusive")


@pytest.fixture(scope="module")
def explored_once(tmp_path_factory):
    owner = Halfdone(tmp_path_factory.mktemp("explored"), tmp_path_factory.mktemp("config"))
    result, report = owner.explore("-j", 2, "-o", RUN, "--", environments.venv("3.12"), BUGGY)
    return owner, result.expect(1), report


@pytest.fixture
def explored(explored_once, halfdone):
    """The report on the buggy sample. Its recording is RUN, and counts as this user's own."""
    owner, _, report = explored_once
    shutil.copytree(owner.config, halfdone.config, dirs_exist_ok=True)
    shutil.copy(owner.cwd / RUN, halfdone.cwd)
    return report


def verdicts(report):
    return {injection["id"]: injection["grade"] for injection in report["injections"]}


class TestUsage:
    @pytest.mark.parametrize("command", ["record", "replay", "explore", "show", "doctor"])
    def test_help_has_an_example(self, halfdone, command):
        assert command in halfdone("--help").expect(0).stdout
        assert f"\n  halfdone {command}" in halfdone(command, "--help").expect(0).stdout

    def test_version(self, halfdone):
        assert re.fullmatch(r"halfdone \d+\.\d+\S*\n", halfdone("--version").expect(0).stdout)

    @pytest.mark.parametrize(
        ("line", "status", "cause"),
        [
            ("", 2, "Usage"),
            ("explain", 2, "explain"),
            ("record", 125, "after --"),
            ("record true", 125, "after --"),
            ("record --colour -- true", 125, "--colour"),
            ("record -- no-such-program", 125, "no-such-program"),
            ("record -- ./absent", 125, "./absent"),
            ("record -o absent/run.halfdone -- true", 125, "absent/run.halfdone"),
            ("replay", 125, "FILE"),
            ("replay x --finding 0", 125, "--finding"),
            ("replay x --finding one", 125, "--finding"),
            ("replay x --finding 1 --cancel-at 7kq2mzx4", 125, "--cancel-at"),
            ("explore", 2, "after --"),
            ("explore x -- true", 2, "either"),
            ("explore pytest tests", 2, "after --"),
            ("explore -- no-such-program", 2, "no-such-program"),
            ("explore --live --offline -- true", 2, "--offline"),
            ("explore -j 0 -- true", 2, "--jobs"),
            ("explore --budget soon -- true", 2, "soon"),
            ("explore --budget 0s -- true", 2, "--budget"),
            ("explore --json absent/report.json -- true", 2, "absent/report.json"),
            ("show", 2, "FILE"),
            ("doctor extra", 2, "extra"),
            ("doctor -- true", 2, "no command"),
        ],
    )
    def test_bad_usage_names_its_cause_and_leaves_nothing(self, halfdone, line, status, cause):
        result = halfdone(*line.split()).expect(status)
        assert cause in result.stderr
        assert result.stdout == ""
        assert names_in(halfdone.cwd) == []

    def test_words_after_the_dashes_are_the_programs(self, halfdone):
        words = ["--help", "-o", "--", "", "a b"]
        recorded = halfdone("record", "-o", RUN, "--", "printf", "[%s]", *words).expect(0)
        assert recorded.stdout == "[--help][-o][--][][a b]"
        assert halfdone("replay", RUN).expect(0).stdout == recorded.stdout


class TestDoctor:
    def test_says_what_the_kernel_enforces(self, halfdone):
        said = halfdone("doctor").expect(0).stdout
        assert "Landlock" in said
        assert "seccomp" in said
        assert names_in(halfdone.cwd) == []

    def test_names_a_missing_probe(self, halfdone, plain):
        command = install(halfdone.cwd / "prefix", probe=False)
        result = plain(command, "doctor", env={"XDG_CONFIG_HOME": halfdone.config}).expect(2)
        assert "libhalfdone-probe.so" in result.stderr


class TestRecordAndReplay:
    @pytest.mark.parametrize("status", [0, 1, 42])
    def test_status_and_output_are_the_programs_own(self, halfdone, status):
        script = f"echo out; echo err >&2; exit {status}"
        recorded = halfdone("record", "-o", RUN, "--", "sh", "-c", script)
        for result in recorded, halfdone("replay", RUN):
            assert (result.status, result.stdout, result.stderr) == (status, "out\n", "err\n")

    def test_default_recording_is_named(self, halfdone):
        result = halfdone("record", "--", "true").expect(0)
        [name] = names_in(halfdone.cwd)
        assert name.endswith(".halfdone")
        assert name in result.stderr

    def test_hang_is_124_and_says_who_waits(self, halfdone, python):
        program = write(
            halfdone.cwd / "stuck.py",
            """
            import asyncio
            async def main():
                await asyncio.Event().wait()
            asyncio.run(main())
            """,
        )
        for result in halfdone("record", "-o", RUN, "--", python, program), halfdone("replay", RUN):
            assert "stuck.py:3" in result.expect(HUNG).stderr

    def test_divergence_shows_both_sides(self, halfdone, python):
        text = "import socket; a, b = socket.socketpair(); a.send(b'{}'); b.recv(99)"
        program = write(halfdone.cwd / "p.py", text.format("apples"))
        halfdone("record", "-o", RUN, "--", python, program).expect(0)
        write(program, text.format("pears"))
        said = halfdone("replay", RUN).expect(HALFDONE_FAILED).stderr
        assert re.search(r"diverged.*apples.*pears", said, re.DOTALL)

    def test_another_exit_status_is_a_divergence(self, halfdone, python):
        program = write(halfdone.cwd / "p.py", "raise SystemExit(3)")
        halfdone("record", "-o", RUN, "--", python, program).expect(3)
        write(program, "raise SystemExit(4)")
        said = halfdone("replay", RUN).expect(HALFDONE_FAILED).stderr
        assert "status 3" in said
        assert "status 4" in said

    def test_program_that_has_gone_is_named(self, halfdone):
        program = halfdone.cwd / "vanishing"
        shutil.copy(shutil.which("true"), program)
        halfdone("record", "-o", RUN, "--", program).expect(0)
        program.unlink()
        assert "vanishing" in halfdone("replay", RUN).expect(HALFDONE_FAILED).stderr

    def test_baseline_of_an_explored_recording_passes(self, halfdone, explored):
        assert halfdone("replay", RUN).expect(0).stderr == ""

    def test_absent_finding(self, halfdone, explored):
        result = halfdone("replay", RUN, "--finding", 99).expect(HALFDONE_FAILED)
        assert "no finding 99" in result.stderr

    def test_witness_runs_with_your_own_command(self, halfdone, explored, python):
        shutil.copy(BUGGY, halfdone.cwd)
        result = halfdone("replay", RUN, "--finding", 1, "--", python, "buggy.py").expect(1)
        assert "AssertionError: Ada Lovelace" in result.stderr

    def test_live_replay_reaches_the_peer(self, halfdone, python):
        program = write(halfdone.cwd / "client.py", CLIENT)
        with peer() as server:
            halfdone("record", "-o", RUN, "--", python, program, server.port).expect(0)
            assert halfdone("replay", RUN, "--live").expect(0).stdout == "pong\n"
            assert server.visits == 2

    @pytest.mark.parametrize("output", ["again.halfdone", RUN])
    def test_replay_records_a_run_that_replays(self, halfdone, explored, output):
        first = halfdone("replay", RUN, "--finding", 1, "-o", output).expect(1)
        assert explored["findings"][0]["injection"] in halfdone("show", output).expect(0).stdout
        assert halfdone("replay", output).expect(1).stderr == first.stderr


class TestCancelAt:
    def test_injection_of_a_finding(self, halfdone, explored):
        result = halfdone("replay", RUN, "--cancel-at", explored["findings"][0]["injection"])
        assert "AssertionError: Ada Lovelace" in result.expect(1).stderr

    def test_injection_in_a_fresh_recording(self, halfdone, explored, python):
        halfdone("record", "-o", "fresh.halfdone", "--", python, BUGGY).expect(0)
        injection = explored["findings"][0]["injection"]
        first = halfdone("replay", "fresh.halfdone", "--cancel-at", injection, "-o", "cut.halfdone")
        assert "AssertionError: Ada Lovelace" in first.expect(1).stderr
        assert halfdone("replay", "cut.halfdone").expect(1).stderr == first.stderr

    def test_every_boundary_that_show_lists(self, halfdone, explored):
        ids = re.findall(r"^  (\w{8})  (?:observed|latent)", halfdone("show", RUN).stdout, re.M)
        assert ids
        assert ids == boundary_ids(halfdone)
        results = [halfdone("replay", RUN, "--cancel-at", one) for one in ids]
        assert [str(one) for one in results if one.status == HALFDONE_FAILED] == []

    def test_cancels_at_that_await(self, halfdone, python):
        program = write(
            halfdone.cwd / "steps.py",
            """
            import asyncio
            async def main():
                for step in range(3):
                    print(step)
                    await asyncio.sleep(0.001)
            asyncio.run(main())
            """,
        )
        halfdone("record", "-o", RUN, "--", python, program).expect(0)
        boundaries = shown(halfdone)["boundaries"]
        sleeps = [one for one in boundaries if any(f["function"] == "sleep" for f in one["stack"])]
        result = halfdone("replay", RUN, "--cancel-at", sleeps[1]["id"]).expect(1)
        assert result.stdout == "0\n1\n"
        assert "CancelledError" in result.stderr

    @pytest.mark.parametrize("unknown", ["zzzzzzzz", "zzzzzzzz-d1h-late", "no such id", "{}-x9"])
    def test_unknown_id_is_refused(self, halfdone, explored, unknown):
        unknown = unknown.format(boundary_ids(halfdone)[0])
        result = halfdone("replay", RUN, "--cancel-at", unknown).expect(HALFDONE_FAILED)
        assert unknown in result.stderr

    def test_empty_id_is_refused(self, halfdone, explored):
        """An unset shell variable must not turn into a run that passes with no injection."""
        halfdone("replay", RUN, "--cancel-at", "").expect(HALFDONE_FAILED)


class TestExplore:
    def test_json_has_the_contracts_fields(self, explored):
        finding = explored["findings"][0]
        assert (finding["kind"], finding["grade"]) == ("stale-reply", "confirmed")
        line = BUGGY.read_text().splitlines().index("        reply = await self.reader.readline()")
        own = [frame for frame in finding["stack"] if frame["file"] == str(BUGGY)]
        assert own[0]["line"] == line + 1
        assert own[0]["function"].endswith("get")
        assert finding["leaks"][0]["resource"]
        assert finding["leaks"][0]["summary"]
        assert explored["runs"]["total"] == sum(explored["runs"][grade] for grade in GRADES)

    def test_ids_are_short_and_safe_in_a_shell(self, explored):
        ids = [injection["id"] for injection in explored["injections"]]
        assert len(set(ids)) == explored["runs"]["total"]
        assert [one for one in ids if not re.fullmatch(r"[a-z0-9][a-z0-9-]{7,31}", one)] == []

    def test_report_goes_to_standard_error(self, explored_once):
        _, result, _ = explored_once
        assert result.stdout == ""
        assert "finding 1: stale-reply (confirmed)" in result.stderr
        assert "\x1b" not in result.stderr

    def test_same_ids_and_verdicts_with_one_job_in_another_folder(self, halfdone, explored, python):
        shutil.copy(BUGGY, halfdone.cwd)
        result, report = halfdone.explore("-j", 1, "-o", "other.halfdone", "--", python, "buggy.py")
        result.expect(1)
        assert boundary_ids(halfdone, "other.halfdone") == boundary_ids(halfdone)
        assert verdicts(report) == verdicts(explored)
        assert report["findings"][0]["injection"] == explored["findings"][0]["injection"]

    def test_recording_is_explored_and_left_as_it_was(self, halfdone, explored, python):
        halfdone("record", "-o", "base.halfdone", "--", python, BUGGY).expect(0)
        before = (halfdone.cwd / "base.halfdone").read_bytes()
        result, report = halfdone.explore("base.halfdone", "-j", 8)
        assert verdicts(report) == verdicts(explored)
        assert (halfdone.cwd / "base.halfdone").read_bytes() == before
        advice = re.search(r"halfdone (replay .*)", result.expect(1).stderr)[1]
        assert "AssertionError" in halfdone(*shlex.split(advice)).expect(1).stderr

    def test_clean_run_keeps_no_file(self, halfdone, python):
        assert "no finding" in halfdone("explore", "--", python, "-c", NAP).expect(0).stderr
        assert names_in(halfdone.cwd) == []

    def test_default_output_spares_an_earlier_recording_when_clean(self, halfdone, python):
        halfdone("record", "--", "true").expect(0)
        [earlier] = halfdone.cwd.iterdir()
        before = earlier.read_bytes()
        halfdone("explore", "--", python, "-c", NAP).expect(0)
        assert earlier.read_bytes() == before

    def test_json_on_standard_output_is_not_mixed_with_the_programs(self, halfdone, python):
        result = halfdone("explore", "--json", "-", "--", python, "-c", f"print('noise'); {NAP}")
        assert json.loads(result.expect(0).stdout)["runs"]["clean"] > 0
        assert result.stderr.count("noise") == 1

    @pytest.mark.parametrize(
        ("code", "why"),
        [
            ("pass", "nothing to inject"),
            (f"{NAP}; raise SystemExit(7)", "status 7"),
            ("import asyncio; asyncio.run(asyncio.Event().wait())", "hung"),
        ],
    )
    def test_no_full_answer_says_why(self, halfdone, python, code, why):
        result, report = halfdone.explore("--", python, "-c", code)
        assert why in result.expect(3).stderr
        assert report["findings"] == []

    def test_main_task_from_the_standard_library_is_not_denied(self, halfdone, python):
        code = "import asyncio; asyncio.run(asyncio.sleep(0.001))"
        result = halfdone("explore", "-o", RUN, "--", python, "-c", code)
        assert boundary_ids(halfdone)
        assert "no asyncio task that waits" not in result.stderr

    def test_spent_budget_is_no_full_answer(self, halfdone, python):
        naps = "".join("    await asyncio.sleep(0.001)\n" for _ in range(300))
        text = f"import asyncio\nasync def main():\n{naps}asyncio.run(main())\n"
        program = write(halfdone.cwd / "long.py", text)
        started = time.monotonic()
        result, _ = halfdone.explore("--budget", "2s", "--", python, program)
        assert time.monotonic() - started < 6
        assert "budget" in result.expect(3).stderr

    def test_budget_spent_in_the_baseline_is_named(self, halfdone):
        result, _ = halfdone.explore("--budget", "200ms", "--", "sleep", "30", timeout=10)
        assert "budget" in result.expect(3).stderr

    def test_exhaustive_tries_what_was_left_out(self, halfdone, python):
        program = write(
            halfdone.cwd / "loop.py",
            """
            import asyncio
            async def main():
                for _ in range(10):
                    await asyncio.sleep(0.001)
            asyncio.run(main())
            """,
        )
        result, usual = halfdone.explore("--", python, program)
        assert "--exhaustive" in result.expect(0).stderr
        result, full = halfdone.explore("--exhaustive", "--", python, program)
        assert "--exhaustive" not in result.expect(0).stderr
        assert verdicts(usual).items() < verdicts(full).items()


class TestShow:
    def test_lists_tasks_boundaries_and_findings(self, halfdone, explored):
        said = halfdone("show", RUN).expect(0).stdout
        for part in "buggy.py", "tasks", "boundaries", "finding 1: stale-reply":
            assert part in said

    def test_json_agrees_with_explore(self, halfdone, explored):
        halfdone("show", RUN, "--json", "shown.json").expect(0)
        report = json.loads((halfdone.cwd / "shown.json").read_text())
        assert report == shown(halfdone)
        assert (report["findings"], report["runs"]) == (explored["findings"], explored["runs"])

    def test_json_of_a_plain_recording(self, halfdone):
        halfdone("record", "-o", RUN, "--", "true").expect(0)
        report = shown(halfdone)
        assert (report["findings"], report["runs"]["total"]) == ([], 0)

    def test_json_does_not_replace_the_recording(self, halfdone, explored):
        halfdone("show", RUN, "--json", RUN).expect(2)
        assert shown(halfdone)["findings"]


class TestOutputFile:
    @pytest.mark.parametrize("command", ["record", "explore", "replay"])
    @pytest.mark.parametrize("target", ["notes.txt", "folder", "link"])
    def test_other_things_are_not_replaced(self, halfdone, command, target):
        halfdone("record", "-o", RUN, "--", "echo", "it ran").expect(0)
        notes = write(halfdone.cwd / "notes.txt", "precious")
        (halfdone.cwd / "folder").mkdir()
        (halfdone.cwd / "link").symlink_to(notes)
        rest = [RUN] if command == "replay" else ["--", "echo", "it ran"]
        result = halfdone(command, "-o", target, *rest).expect(FAILURE[command])
        assert target in result.stderr
        assert result.stdout == ""
        assert notes.read_text() == "precious"

    def test_empty_file_and_recording_are_replaced(self, halfdone):
        (halfdone.cwd / RUN).touch()
        for word in "first", "second":
            halfdone("record", "-o", RUN, "--", "echo", word).expect(0)
            assert shown(halfdone)["command"] == ["echo", word]
            assert names_in(halfdone.cwd) == [RUN]

    def test_old_recording_stays_whole_until_the_new_one_is(self, halfdone):
        halfdone("record", "-o", RUN, "--", "true").expect(0)
        before = (halfdone.cwd / RUN).read_bytes()
        process = halfdone.start("record", "-o", RUN, "--", "sh", "-c", "echo up; read line")
        process.stdout.readline()
        during = (halfdone.cwd / RUN).read_bytes()
        finish(process, stdin="go\n").expect(0)
        assert during == before
        assert shown(halfdone)["command"][0] == "sh"

    def test_command_that_cannot_start_spares_the_old_recording(self, halfdone):
        halfdone("record", "-o", RUN, "--", "true").expect(0)
        broken = write(halfdone.cwd / "broken", "#!/no/such/interpreter\n", 0o755)
        halfdone("record", "-o", RUN, "--", broken).expect(HALFDONE_FAILED)
        assert shown(halfdone)["command"] == ["true"]
        assert names_in(halfdone.cwd) == ["broken", RUN]

    def test_file_that_appears_meanwhile_is_not_replaced(self, halfdone):
        """The empty file was replaceable at the start, and holds the user's text by the end."""
        (halfdone.cwd / "log").touch()
        halfdone("record", "-o", "log", "--", "sh", "-c", "echo precious >log")
        assert (halfdone.cwd / "log").read_bytes()[:20] == b"precious\n"

    def test_json_at_the_same_path_is_refused(self, halfdone, python):
        halfdone("explore", "-o", RUN, "--json", RUN, "--", python, "-c", NAP).expect(2)


@pytest.mark.parametrize("command", ["show", "replay", "explore"])
class TestBadFiles:
    @pytest.mark.parametrize(
        ("make", "cause"),
        [
            pytest.param(lambda path: None, "does not exist", id="missing"),
            pytest.param(lambda path: path.mkdir(), "folder|directory", id="folder"),
            pytest.param(lambda path: path.touch(), "empty", id="empty"),
            pytest.param(
                lambda path: path.write_text("print()\n" * 40), "not a .*recording", id="foreign"
            ),
        ],
    )
    def test_not_a_recording(self, halfdone, command, make, cause):
        make(halfdone.cwd / RUN)
        said = halfdone(command, RUN).expect(FAILURE[command]).stderr
        assert RUN in said
        assert re.search(cause, said)

    def test_cut_in_its_header(self, halfdone, explored, command):
        path = halfdone.cwd / RUN
        path.write_bytes(path.read_bytes()[:30])
        assert "ends inside" in halfdone(command, RUN).expect(FAILURE[command]).stderr

    def test_damaged(self, halfdone, explored, command):
        path = halfdone.cwd / RUN
        data = bytearray(path.read_bytes())
        for start, _, _ in list(chunk_spans(data))[:-1]:
            data[start + 5] ^= 0xFF
        path.write_bytes(data)
        assert "damaged" in halfdone(command, RUN).expect(FAILURE[command]).stderr


def test_cut_recording_opens_up_to_its_last_whole_chunk(halfdone, explored):
    data = (halfdone.cwd / RUN).read_bytes()
    for _, end, _ in list(chunk_spans(data))[1:]:
        (halfdone.cwd / "cut.halfdone").write_bytes(data[: end - 1])
        result = halfdone("show", "cut.halfdone").expect(0)
        assert "cut short" in result.stderr
        assert "buggy.py" in result.stdout


def test_finding_lost_to_a_cut_is_explained(halfdone, explored):
    path = halfdone.cwd / RUN
    data = path.read_bytes()
    _, end, _ = list(chunk_spans(data))[2]
    path.write_bytes(data[:end])
    assert "cut short" in halfdone("replay", RUN, "--finding", 1).expect(HALFDONE_FAILED).stderr


class TestOddPaths:
    def test_program_recording_and_scratch(self, halfdone, python):
        there = replace(halfdone, cwd=halfdone.cwd / "l'été à Paris")
        program = write(there.cwd / "mon café.py", BUGGY.read_text())
        env = {"TMPDIR": there.cwd}
        result, report = there.explore("-o", "déjà vu.halfdone", "--", python, program, env=env)
        assert "mon café.py" in result.expect(1).stderr
        assert str(program) in [frame["file"] for frame in report["findings"][0]["stack"]]
        advice = re.search(r"halfdone (replay .*)", result.stderr)[1]
        assert "AssertionError" in there(*shlex.split(advice), env=env).expect(1).stderr

    @pytest.mark.parametrize("prefix", ["mes outils: été", "naïve"])
    def test_halfdone_itself(self, halfdone, plain, python, prefix):
        command = install(halfdone.cwd / prefix)
        link = halfdone.cwd / "link"
        link.symlink_to(command)
        env = {"XDG_CONFIG_HOME": halfdone.config}
        # subprocess closes every descriptor that it does not know of.
        launcher = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"
        program = [python, "-c", launcher, python, FIXED]
        assert plain(command, "record", "-o", RUN, "--", *program, env=env).expect(0).stderr == ""
        assert boundary_ids(halfdone)
        plain(link, "replay", RUN, env=env).expect(0)
        plain(link, "explore", "--", python, "-c", launcher, python, "-c", NAP, env=env).expect(0)
