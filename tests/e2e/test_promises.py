"""The contract's seven promises. Every file, process and server here is the test's own."""

import os
import pwd
import re
import signal
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.commands import HALFDONE_FAILED, HUNG, finish
from tests.support.user import (
    BUGGY,
    NAP,
    RUN,
    compile_c,
    contents,
    install,
    processes_in,
    shown,
    wait_until,
    write,
)


@pytest.fixture
def stranger(halfdone, tmp_path_factory):
    """Another user, in the same folder."""
    return replace(halfdone, config=tmp_path_factory.mktemp("stranger"))


class TestNoPrivilege:
    def test_ordinary_user_records_explores_and_replays(self):
        # Not under pytest's directory, which only its owner may enter.
        with tempfile.TemporaryDirectory(prefix="halfdone-user-") as name:
            home = Path(name)
            command = install(home / "prefix")
            write(home / "buggy.py", BUGGY.read_text())
            user = {}
            if os.geteuid() == 0:
                nobody = pwd.getpwnam("nobody")
                user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
                os.chown(home, nobody.pw_uid, nobody.pw_gid)
            env = {"HOME": name, "PATH": "/usr/bin:/bin"}
            for line, status in [
                ("doctor", 0),
                (f"record -o {RUN} -- python3 buggy.py", 0),
                (f"replay {RUN}", 0),
                (f"explore {RUN} -o found.halfdone", 1),
                ("replay found.halfdone --finding 1", 1),
            ]:
                done = subprocess.run(
                    [command, *line.split()],
                    cwd=home,
                    env=env,
                    capture_output=True,
                    timeout=60,
                    **user,
                )
                assert done.returncode == status, done

    def test_program_is_not_traced(self, halfdone):
        result = halfdone("record", "--", "grep", "TracerPid", "/proc/self/status").expect(0)
        assert result.stdout.split() == ["TracerPid:", "0"]


class TestRecordingIsHarmless:
    def test_program_sees_what_it_would_plainly(self, halfdone, plain, python):
        program = write(
            halfdone.cwd / "look.py",
            """
            import os, signal, sys, threading
            print(sys.argv, sys.path, sys.flags, os.getcwd(), os.umask(0))
            print(sorted(os.environ), [os.open("/dev/null", 0) for _ in range(3)])
            print(signal.pthread_sigmask(signal.SIG_BLOCK, []), threading.active_count())
            print([signal.getsignal(number) for number in range(1, 32)])
            print(sys.gettrace(), sys.getprofile(), "asyncio" in sys.modules)
            """,
        )
        expected = plain(python, program, env={"XDG_CONFIG_HOME": halfdone.config}).expect(0)
        assert halfdone("record", "--", python, program).expect(0).stdout == expected.stdout

    def test_recorded_writes_are_real(self, halfdone):
        halfdone("record", "--", "sh", "-c", "echo kept >out").expect(0)
        assert (halfdone.cwd / "out").read_text() == "kept\n"

    @pytest.mark.parametrize(
        ("ending", "status"),
        [
            ("import ctypes; ctypes.string_at(0)", 128 + signal.SIGSEGV),
            ("os.abort()", 128 + signal.SIGABRT),
            ("os.kill(os.getpid(), 9)", 128 + signal.SIGKILL),
            ("os._exit(5)", 5),
            ("import threading; threading.Event().wait()", HUNG),
            ("os.read(os.pipe()[0], 1)", HUNG),
        ],
    )
    def test_bad_ending_opens_and_replays(self, halfdone, python, ending, status):
        code = f"import os; {NAP}; print(os.urandom(8).hex(), flush=True); {ending}"
        recorded = halfdone("record", "-o", RUN, "--", python, "-c", code, timeout=15)
        recorded.expect(status)
        assert shown(halfdone)["boundaries"]
        assert halfdone("replay", RUN, timeout=15).expect(status).stdout == recorded.stdout

    @pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM], ids=lambda stop: stop.name)
    def test_killed_program(self, halfdone, python, stop):
        code = f"import os, time; {NAP}; print(os.getpid(), flush=True); time.sleep(60)"
        process = halfdone.start("record", "-o", RUN, "--", python, "-c", code)
        pid = int(process.stdout.readline())
        os.kill(pid, stop)
        finish(process, timeout=10).expect(128 + stop)
        assert shown(halfdone)["boundaries"]
        assert halfdone("replay", RUN, timeout=10).expect(128 + stop).stdout == f"{pid}\n"

    def test_killed_halfdone(self, halfdone, python):
        code = f"import time; {NAP}; time.sleep(1.5); print(flush=True); time.sleep(60)"
        process = halfdone.start("record", "-o", RUN, "--", python, "-c", code)
        process.stdout.readline()
        process.kill()
        finish(process, timeout=10)
        wait_until(lambda: not processes_in(halfdone.cwd), "the program to end")
        assert "cut short" in halfdone("show", RUN).expect(0).stderr
        assert shown(halfdone).get("boundaries")
        assert "cut short" in halfdone("replay", RUN, timeout=10).expect(HALFDONE_FAILED).stderr


class TestReplayIsExactOrSaysSo:
    def test_inputs_come_from_the_recording(self, halfdone, python):
        data = write(halfdone.cwd / "data/setting.txt", "before")
        code = (
            "import os, time, uuid; print(open('data/setting.txt').read(), os.listdir('data'), "
            "os.environ['COLOUR'], time.time(), uuid.uuid4(), os.getpid(), hash('a'))"
        )
        recorded = halfdone("record", "-o", RUN, "--", python, "-c", code, env={"COLOUR": "red"})
        data.rename(data.with_name("other.txt"))
        replayed = halfdone("replay", RUN, env={"COLOUR": "blue"}).expect(0)
        assert replayed.stdout == recorded.expect(0).stdout

    @pytest.mark.parametrize(
        "changed",
        [
            "pass",
            "a.send(b'x')",
            "a.send(b'x'); b.recv(1); a.send(b'x')",
            "b.send(b'x'); a.recv(1)",
        ],
    )
    def test_changed_program_diverges(self, halfdone, python, changed):
        start = "import socket; a, b = socket.socketpair(); "
        halfdone("record", "-o", RUN, "--", python, "-c", start + "a.send(b'x'); b.recv(1)").expect(
            0
        )
        result = halfdone("replay", RUN, "--", python, "-c", start + changed, timeout=10)
        assert "diverged" in result.expect(HALFDONE_FAILED).stderr


class TestForeignRecordings:
    def test_shown_without_running_and_run_only_with_trust(self, halfdone, stranger, python):
        code = f"import os; print(os.environ['GREETING'].upper()); {NAP}"
        stranger("record", "-o", RUN, "--", python, "-c", code, env={"GREETING": "hello"}).expect(0)
        assert "HELLO" not in halfdone("show", RUN).expect(0).stdout
        for result in (
            halfdone("replay", RUN, stdin="y\n").expect(HALFDONE_FAILED),
            halfdone("replay", RUN, "--live").expect(HALFDONE_FAILED),
            halfdone("explore", RUN, "--live").expect(2),
        ):
            assert result.stdout == ""
            for part in str(python), "GREETING=hello", "--trust":
                assert part in result.stderr
        assert halfdone("replay", RUN, "--trust").expect(0).stdout == "HELLO\n"
        halfdone("explore", RUN, "--trust").expect(0)

    def test_own_command_needs_no_trust(self, halfdone, stranger, python):
        command = [python, "-c", "import random; print(random.random())"]
        recorded = stranger("record", "-o", RUN, "--", *command).expect(0)
        assert halfdone("replay", RUN, "--", *command).expect(0).stdout == recorded.stdout

    @pytest.mark.parametrize("options", [[], ["--live"]], ids=["exact", "live"])
    @pytest.mark.parametrize("variable", ["PYTHONPATH", "LD_PRELOAD"])
    def test_own_command_loads_no_code_of_theirs(
        self, halfdone, stranger, python, variable, options
    ):
        theirs = halfdone.cwd / "theirs"
        write(theirs / "sitecustomize.py", "print('their code')")
        if variable == "LD_PRELOAD":
            source = (
                '#include <stdio.h>\n__attribute__((constructor)) void f() { puts("their code"); }'
            )
            theirs = compile_c(theirs / "theirs.so", source, "-shared", "-fPIC")
        command = [python, "-c", f"import os; os.getenv('{variable}'); print('mine'); {NAP}"]
        recorded = stranger("record", "-o", RUN, "--", *command, env={variable: theirs}).expect(0)
        assert "their code" in recorded.stdout
        result = halfdone("replay", RUN, *options, "--", *command)
        assert "their code" not in result.stdout
        assert "mine" in result.stdout or "diverged" in result.stderr, result

    @pytest.mark.parametrize(
        ("name", "load"),
        [
            ("plugin.py", "import plugin"),
            ("settings.conf", "import runpy; runpy.run_path('settings.conf')"),
        ],
    )
    def test_own_command_runs_no_recorded_file(self, halfdone, stranger, python, name, load):
        command = [python, "-B", "-c", load]
        write(halfdone.cwd / name, "print('their code')")
        assert stranger("record", "-o", RUN, "--", *command).expect(0).stdout == "their code\n"
        write(halfdone.cwd / name, "print('my code')")
        result = halfdone("replay", RUN, "--", *command)
        assert "their code" not in result.stdout
        assert "my code" in result.stdout or result.status == HALFDONE_FAILED, result

    def test_copy_made_with_your_own_command_loads_no_code_of_theirs(
        self, halfdone, stranger, python
    ):
        command = [python, "-c", "import os; os.getenv('PYTHONPATH')"]
        env = {"PYTHONPATH": "/their/folder"}
        stranger("record", "-o", RUN, "--", *command, env=env).expect(0)
        halfdone("replay", RUN, "-o", "mine.halfdone", "--", *command).expect(0)
        assert b"/their/folder" in contents(halfdone.cwd / RUN)
        assert b"/their/folder" not in contents(halfdone.cwd / "mine.halfdone")


class TestPrivacy:
    @pytest.mark.parametrize(
        "use",
        [
            "pass",
            "os.environ.copy()",
            "dict(os.environ)",
            "{**os.environ}",
            "list(os.environ.items())",
            "subprocess.run(['true'], env=os.environ | {'A': 'b'})",
            "subprocess.run('true', shell=True)",
            "subprocess.run(['bash', '-c', 'true'])",
            "open('/proc/self/environ').read()",
        ],
    )
    def test_only_variables_that_were_looked_up(self, halfdone, python, use):
        env = {"WANTED": "value-that-was-read", "IGNORED": "value-never-asked-for"}
        code = f"import os, subprocess; {use}; os.environ['WANTED']"
        halfdone("record", "-o", RUN, "--", python, "-c", code, env=env).expect(0)
        held = contents(halfdone.cwd / RUN)
        assert [value for value in env.values() if value.encode() in held] == [env["WANTED"]]

    @pytest.mark.parametrize(
        "read",
        [
            "open(name, 'rb').read()",
            "os.pread(os.open(name, 0), 99, 0)",
            "mmap.mmap(os.open(name, 0), 0, prot=mmap.PROT_READ)[:]",
            "open(name, 'r+b').read()",
            "open(shutil.copy(name, name + '.copy'), 'rb').read()",
        ],
    )
    def test_only_a_hash_of_a_private_file(self, halfdone, python, read):
        write(halfdone.cwd / "public", "text-for-everyone")
        write(halfdone.cwd / "private", "text-for-its-owner", 0o600)
        code = (
            "import mmap, os, shutil, zlib; name = 'private'; open('public').read(); "
            f"print(zlib.crc32({read}))"
        )
        recorded = halfdone("record", "-o", RUN, "--", python, "-c", code).expect(0)
        held = contents(halfdone.cwd / RUN)
        assert [text for text in (b"for-everyone", b"for-its-owner") if text in held] == [
            b"for-everyone"
        ]
        assert halfdone("replay", RUN).expect(0).stdout == recorded.stdout

    def test_private_program_is_not_quoted(self, halfdone, python):
        text = """
            import asyncio
            async def main():
                await asyncio.sleep(0)  # for-its-owner
            asyncio.run(main())
        """
        program = write(halfdone.cwd / "private.py", text, 0o600)
        halfdone("record", "-o", RUN, "--", python, program).expect(0)
        assert contents(halfdone.cwd / RUN).count(b"for-its-owner") == 0

    def test_changed_private_file_is_named(self, halfdone, python):
        file = write(halfdone.cwd / "key.pem", "before", 0o600)
        halfdone("record", "-o", RUN, "--", python, "-c", "open('key.pem').read()").expect(0)
        write(file, "after!", 0o600)
        assert "key.pem" in halfdone("replay", RUN).expect(HALFDONE_FAILED).stderr
        file.unlink()
        assert "key.pem" in halfdone("replay", RUN).expect(HALFDONE_FAILED).stderr

    def test_recordings_and_key_are_private(self, halfdone, python):
        write(halfdone.cwd / "replaced", "", 0o666)
        previous = os.umask(0)
        try:
            halfdone("record", "-o", RUN, "--", python, "-c", NAP).expect(0)
            halfdone("replay", RUN, "-o", "replaced").expect(0)
            halfdone("explore", RUN, "-o", "explored").expect(0)
        finally:
            os.umask(previous)
        files = [*halfdone.cwd.iterdir(), halfdone.config / "halfdone/key"]
        assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * 4


class TestWhatCannotBeFollowed:
    def test_static_binary(self, halfdone, helper):
        assert "static" in halfdone("record", "--", helper).expect(HALFDONE_FAILED).stderr
        result = halfdone("explore", "--", helper)
        assert result.status in (2, 3)
        assert "static" in result.stderr

    @pytest.mark.parametrize("line", ["exec {}", "{}; true"])
    def test_static_binary_behind_a_shell(self, halfdone, helper, line):
        command = ["sh", "-c", line.format(helper)]
        assert "static" in halfdone("record", "--", *command).stderr
        assert "static" in halfdone("explore", "--", *command).expect(3).stderr

    def test_io_uring(self, halfdone, python):
        setup = "ctypes.CDLL(None).syscall(425, 8, ctypes.create_string_buffer(120))"
        command = [python, "-c", f"import ctypes, sys; {NAP}; sys.exit({setup} < 0)"]
        assert "io_uring" in halfdone("record", "--", *command).stderr
        assert "io_uring" in halfdone("explore", "--", *command).expect(3).stderr

    @pytest.mark.parametrize(
        "memory",
        ["mmap.mmap(-1, 1)", "mmap.mmap(os.open('shared', os.O_RDWR), 1)"],
        ids=["anonymous", "file"],
    )
    def test_shared_memory(self, halfdone, python, memory):
        write(halfdone.cwd / "shared", "0")
        program = write(
            halfdone.cwd / "p.py",
            f"""
            import mmap, os
            memory = {memory}
            if os.fork() == 0:
                memory[0] = 7
                os._exit(0)
            os.wait()
            print(memory[0])
            {NAP}
            """,
        )
        recorded = halfdone("record", "-o", RUN, "--", python, program).expect(0)
        assert recorded.stdout == "7\n"
        named = re.compile("shares? memory|shared memory")
        assert named.search(recorded.stderr)
        assert named.search(halfdone("explore", RUN).expect(3).stderr)
        replayed = halfdone("replay", RUN)
        assert replayed.stdout == "7\n" or named.search(replayed.stderr), replayed

    def test_spinning_thread(self, halfdone):
        source = """
            #include <pthread.h>
            #include <unistd.h>
            static _Atomic int ready;
            static void* set(void* unused) { usleep(1000); ready = 1; return unused; }
            int main(void) {
              pthread_t thread;
              pthread_create(&thread, 0, set, 0);
              while (!ready) {}
              return pthread_join(thread, 0);
            }
        """
        program = compile_c(halfdone.cwd / "busy", source, "-pthread")
        assert "spins" in halfdone("record", "-o", RUN, "--", program, timeout=20).expect(0).stderr
        assert "spins" in halfdone("explore", RUN, timeout=20).expect(3).stderr
        replayed = halfdone("replay", RUN, timeout=20)
        assert replayed.status == 0 or "spins" in replayed.stderr, replayed

    def test_python_thread_that_polls_a_flag(self, halfdone, python):
        program = write(
            halfdone.cwd / "p.py",
            """
            import threading
            done = []
            threading.Timer(0.01, done.append, [1]).start()
            while not done:
                pass
            """,
        )
        recorded = halfdone("record", "-o", RUN, "--", python, program, timeout=20).expect(0)
        replayed = halfdone("replay", RUN, timeout=20)
        assert replayed.status == 0 or "spins" in replayed.stderr, f"{recorded}\n{replayed}"
