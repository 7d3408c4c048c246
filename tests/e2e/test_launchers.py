"""The ways in which people start an async program. Each runs a bundled sample as sample.py."""

import os
import shlex
import subprocess

import pytest

from tests.support.findings import RECORDING, explore_buggy, explore_fixed
from tests.support.user import BUGGY, FIXED, write

PYTEST_PINS = ["anyio==4.11.0", "pytest==9.2.0", "pytest-asyncio==1.3.0"]

FILES = {
    "run.sh": """
        #!/bin/sh
        set -e
        here=$(dirname "$0")
        echo starting | cat
        python "$here/sample.py"
        echo finished
    """,
    "outer.sh": """
        #!/usr/bin/env bash
        exec env -u UNUSED sh -c 'exec python reexec.py'
    """,
    "reexec.py": """
        import os, sys
        os.execv(sys.executable, [sys.executable, "sample.py"])
    """,
    "tool": """
        #!/usr/bin/env python
        import asyncio, sample
        asyncio.run(sample.main())
    """,
    "with_subprocess.py": """
        import subprocess, sys
        child = subprocess.run([sys.executable, "sample.py"], stdout=subprocess.PIPE, env={})
        sys.exit(child.returncode)
    """,
    "with_asyncio_subprocess.py": """
        import asyncio, sys

        async def main():
            child = await asyncio.create_subprocess_exec(sys.executable, "sample.py", stdout=-1)
            await child.communicate()
            return child.returncode

        sys.exit(asyncio.run(main()))
    """,
    "with_fork.py": """
        import asyncio, os, sys, sample
        if os.fork() == 0:
            asyncio.run(sample.main())
        else:
            sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    """,
    "with_multiprocessing.py": """
        import asyncio, multiprocessing, sys, sample

        def work():
            asyncio.run(sample.main())

        if __name__ == "__main__":
            child = multiprocessing.get_context(sys.argv[1]).Process(target=work)
            child.start()
            child.join()
            sys.exit(child.exitcode)
    """,
    "test_with_asyncio.py": """
        import pytest, sample

        @pytest.mark.asyncio
        async def test_profiles():
            await sample.main()
    """,
    "test_with_anyio.py": """
        import pytest, sample

        @pytest.fixture
        def anyio_backend():
            return "asyncio"

        @pytest.mark.anyio
        async def test_profiles():
            await sample.main()
    """,
    "test_with_unittest.py": """
        import unittest, sample

        class Profiles(unittest.IsolatedAsyncioTestCase):
            async def test_profiles(self):
                await sample.main()
    """,
    "with_input.py": """
        import asyncio, sample
        assert input() == "from standard input"
        asyncio.run(sample.main())
    """,
    "with_tls.py": """
        import asyncio, functools, ssl, sample

        server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.load_cert_chain("certificate.pem", "key.pem")
        client = ssl.create_default_context(cafile="certificate.pem")
        asyncio.start_server = functools.partial(asyncio.start_server, ssl=server)
        asyncio.open_connection = functools.partial(asyncio.open_connection, ssl=client)
        asyncio.run(sample.main())
    """,
}

LAUNCHERS = {
    "shell-script": "./run.sh",
    "env": "env -i LANG=C {python} sample.py",
    "exec-chain": "./outer.sh",
    "shebang": "./tool",
    "module": "python -m sample",
    "isolated": "python -I sample.py",
    "no-site": "python -S sample.py",
    "subprocess": "python with_subprocess.py",
    "asyncio-subprocess": "python with_asyncio_subprocess.py",
    "fork": "python with_fork.py",
    "multiprocessing-fork": "python with_multiprocessing.py fork",
    "multiprocessing-spawn": "python with_multiprocessing.py spawn",
    "multiprocessing-forkserver": "python with_multiprocessing.py forkserver",
    "pytest-asyncio": "pytest -p no:anyio test_with_asyncio.py",
    "pytest-anyio": "python -m pytest -p no:asyncio test_with_anyio.py",
    "unittest": "python -m unittest test_with_unittest",
    "stdin": "python with_input.py",
    "program-on-stdin": "sh -c 'cat sample.py | python -'",
    "tls": "python with_tls.py",
}


def make_certificate(folder):
    line = (
        "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out certificate.pem "
        "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(line.split(), cwd=folder, check=True, capture_output=True, timeout=30)


@pytest.fixture(params=LAUNCHERS)
def record(request, halfdone, venv):
    """record(sample) records it through one launcher, and gives the result and the environment."""
    python = venv("3.12", PYTEST_PINS if request.param.startswith("pytest") else [])
    command = shlex.split(LAUNCHERS[request.param].format(python=shlex.quote(str(python))))
    env = {"PATH": f"{python.parent}:{os.environ['PATH']}"}
    for name, text in FILES.items():
        write(halfdone.cwd / name, text, 0o755)
    if request.param == "tls":
        make_certificate(halfdone.cwd)

    def run(sample):
        # The last line differs from run to run, so only an exact replay repeats it.
        ending = "    await server.wait_closed()\n"
        mark = '    print("ended at", asyncio.get_running_loop().time())\n'
        write(halfdone.cwd / "sample.py", sample.read_text().replace(ending, ending + mark))
        arguments = ["record", "-o", "base.halfdone", "--", *command]
        return halfdone(*arguments, env=env, stdin="from standard input\n").expect(0), env

    return run


@pytest.fixture
def scope(request):
    """A whole sweep is slow, so it is kept for test runners, forks, TLS and one plain launcher."""
    launcher = request.node.callspec.params["record"]
    whole = "fork" in launcher or launcher in ("shell-script", "pytest-asyncio", "unittest", "tls")
    return [] if whole else ["--op", "Client.get"]


def test_buggy_sample_is_found_and_its_witness_replays(halfdone, record, scope):
    _, env = record(BUGGY)
    explored = explore_buggy(halfdone, *scope, "base.halfdone", kind="stale-reply", env=env)
    assert "StreamReader.readline" in explored.stderr
    witness = halfdone("replay", RECORDING, "--finding", 1, env=env).expect(1)
    assert "AssertionError: Ada Lovelace" in witness.stdout + witness.stderr


def test_fixed_sample_replays_and_is_clean(halfdone, record, scope):
    recorded, env = record(FIXED)
    replayed = halfdone("replay", "base.halfdone", env=env).expect(0)
    assert "halfdone:" not in recorded.stderr + replayed.stderr
    # A replay runs one process alone, so the launcher's own output is absent.
    assert replayed.stdout in recorded.stdout or recorded.stdout == ""
    assert "ended at" in replayed.stdout or "ended at" not in recorded.stdout
    explore_fixed(halfdone, *scope, "base.halfdone", env=env)


def test_explore_gives_its_standard_input_to_every_run(halfdone, python):
    write(halfdone.cwd / "sample.py", BUGGY.read_text())
    program = write(halfdone.cwd / "p.py", FILES["with_input.py"])
    result = halfdone("explore", "--", python, program, stdin="from standard input\n")
    assert "stale-reply (confirmed)" in result.expect(1).stderr


def test_bug_in_the_second_of_two_programs_is_found(halfdone, python):
    line = f"{shlex.join([str(python), str(FIXED)])} && {shlex.join([str(python), str(BUGGY)])}"
    explore_buggy(halfdone, "--", "sh", "-c", line, kind="stale-reply")
    assert "buggy.py" in halfdone("replay", RECORDING, "--finding", 1).expect(1).stderr
