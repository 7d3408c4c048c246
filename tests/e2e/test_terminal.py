"""Questions, progress, Ctrl-C and recorded text, on a terminal."""

import re
import signal
from dataclasses import replace

import pytest

from tests.support.commands import HALFDONE_FAILED, finish
from tests.support.user import (
    BUGGY,
    NAP,
    RETRYING_CLIENT,
    RUN,
    Terminal,
    names_in,
    peer,
    processes_in,
    wait_until,
    write,
)


class TestTerminal:
    def test_progress(self, halfdone, python):
        with Terminal(halfdone, "explore", "--", python, "-c", NAP) as terminal:
            assert terminal.finish() == 0
        assert re.search(r"\r[^\n]*1 of \d+ injection", terminal.screen)

    @pytest.mark.parametrize(("keys", "status"), [("y\n", 0), ("n\n", 3), ("\n", 3), ("\x04", 3)])
    def test_question_names_the_peer(self, halfdone, python, keys, status):
        program = write(halfdone.cwd / "client.py", RETRYING_CLIENT)
        with (
            peer() as server,
            Terminal(halfdone, "explore", "--", python, program, server.port) as terminal,
        ):
            terminal.wait_for("[y/N]")
            assert f"127.0.0.1:{server.port}" in terminal.screen
            assert server.visits == 1
            terminal.type(keys)
            assert terminal.finish() == status, terminal.screen
            assert (server.visits > 1) == (status == 0)

    def test_ctrl_c_at_the_question(self, halfdone, python):
        program = write(halfdone.cwd / "client.py", RETRYING_CLIENT)
        with (
            peer() as server,
            Terminal(halfdone, "explore", "--", python, program, server.port) as terminal,
        ):
            terminal.wait_for("[y/N]")
            terminal.type("\x03")
            assert terminal.finish(timeout=5) != 0
            assert server.visits == 1

    def test_offline_never_asks(self, halfdone, python):
        command = [python, write(halfdone.cwd / "client.py", RETRYING_CLIENT)]
        with (
            peer() as server,
            Terminal(halfdone, "explore", "--offline", "--", *command, server.port) as terminal,
        ):
            terminal.finish()
            assert "[y/N]" not in terminal.screen
            assert server.visits == 1

    @pytest.mark.parametrize(("keys", "status"), [("y\n", 7), ("\n", HALFDONE_FAILED)])
    def test_question_about_a_foreign_recording(self, halfdone, keys, status):
        stranger = replace(halfdone, config=halfdone.cwd / "stranger")
        stranger("record", "-o", RUN, "--", "sh", "-c", "exit 7").expect(7)
        with Terminal(halfdone, "replay", RUN) as terminal:
            terminal.wait_for("[y/N]")
            assert "exit 7" in terminal.screen
            terminal.type(keys)
            assert terminal.finish() == status

    def test_recorded_program_reads_the_terminal_and_replays_without(self, halfdone, python):
        code = "import sys; print(sys.stdin.isatty(), input('name? ').upper())"
        with Terminal(halfdone, "record", "-o", RUN, "--", python, "-c", code) as terminal:
            terminal.wait_for("name? ")
            terminal.type("ada\n")
            assert terminal.finish() == 0
        assert "True ADA" in terminal.screen
        assert "True ADA" in halfdone("replay", RUN).expect(0).stdout

    def test_ctrl_c_keeps_findings_and_leaves_nothing(self, halfdone, python, slow_buggy):
        scratch = halfdone.cwd / "scratch"
        scratch.mkdir()
        arguments = ["explore", "-o", RUN, "--", python, slow_buggy]
        with Terminal(halfdone, *arguments, env={"TMPDIR": scratch}) as terminal:
            terminal.wait_for("1 finding")
            assert names_in(scratch)
            terminal.type("\x03")
            assert terminal.finish(timeout=5) == 1, terminal.screen
        assert "finding 1: stale-reply" in terminal.screen
        assert "interrupted" in terminal.screen
        assert processes_in(halfdone.cwd) == []
        assert names_in(scratch) == []
        assert "AssertionError" in halfdone("replay", RUN, "--finding", 1).expect(1).stderr

    def test_ctrl_c_ends_a_replay(self, halfdone, python):
        program = write(halfdone.cwd / "program.py", "print('up', flush=True)\n")
        halfdone("record", "-o", RUN, "--", python, program).expect(0)
        write(halfdone.cwd / "program.py", "print('up', flush=True)\nwhile True: pass\n")
        with Terminal(halfdone, "replay", RUN) as terminal:
            terminal.wait_for("up")
            terminal.type("\x03")
            assert terminal.finish(timeout=5) == HALFDONE_FAILED
        assert processes_in(halfdone.cwd) == []

    def test_ctrl_c_reaches_a_recorded_program_once(self, halfdone, python):
        code = (
            "import signal, time; seen = []; signal.signal(2, lambda *_: seen.append(1)); "
            "print('up'); time.sleep(1); print('interrupts:', len(seen))"
        )
        with Terminal(halfdone, "record", "-o", RUN, "--", python, "-c", code) as terminal:
            terminal.wait_for("up")
            terminal.type("\x03")
            assert terminal.finish() == 0
        assert "interrupts: 1" in terminal.screen
        assert "interrupts: 1" in halfdone("replay", RUN).expect(0).stdout


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP], ids=lambda stop: stop.name)
def test_stopped_explore_leaves_nothing(halfdone, python, slow_buggy, stop):
    scratch = halfdone.cwd / "scratch"
    scratch.mkdir()
    process = halfdone.start("explore", "--", python, slow_buggy, env={"TMPDIR": scratch})
    wait_until(lambda: len(names_in(scratch)) > 1, "an injected run")
    process.send_signal(stop)
    assert finish(process, timeout=5).status in (1, 3)
    assert processes_in(halfdone.cwd) == []
    assert names_in(scratch) == []


def test_recorded_escape_codes_never_reach_the_terminal(halfdone, python):
    codes = "\x1b]0;title\x07\x1b[31m\x9b\u202e"
    folder = halfdone.cwd / f"folder{codes}"
    text = BUGGY.read_text().replace("Ada Lovelace", "Ada \\x1b[31m")
    text = text.replace("self.reader.readline()", f"self.reader.readline()  # {codes}")
    text = text.replace(
        "    client = ", f"    asyncio.current_task().set_name({codes!r})\n    client = "
    )
    program = write(folder / f"program{codes}.py", text)
    there = replace(halfdone, cwd=folder)
    stranger = replace(there, config=halfdone.cwd / "stranger")
    results = [
        there("explore", "-o", RUN, "--", python, program, codes).expect(1),
        there("show", RUN).expect(0),
        there("show", RUN, "--json", "-").expect(0),
        stranger("replay", RUN).expect(HALFDONE_FAILED),
    ]
    write(program, text.replace('f"{user}', 'f"\\x1b[31m{user}'))
    results.append(there("replay", RUN).expect(HALFDONE_FAILED))
    for result in results:
        said = result.stdout + result.stderr
        assert "[31m" in said
        assert not set(said) & set("\x1b\x07\x9b\u202e"), repr(said)
