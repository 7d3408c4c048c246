"""Each C program here gives the same result natively, recorded and replayed.

A program checks one behaviour and exits 0. It starts a line with "~" where the value differs from
run to run (a time, a process id), so that only the replay has to match it. Children print nothing,
since a replay runs one process alone.
"""

from pathlib import Path

import pytest

from tests.support.commands import BINARY

HERE = Path(__file__).parent
BUILT = BINARY.parents[1] / "tests/conformance"
PROGRAMS = sorted(f"{source.parent.name}/{source.stem}" for source in HERE.glob("*/*.c"))


def steady_lines(output):
    return ["~" if line.startswith("~") else line for line in output.splitlines()]


def files_in(folder):
    return {
        path: (path.lstat().st_ctime_ns, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


@pytest.mark.parametrize("name", PROGRAMS)
def test_same_natively_recorded_and_replayed(halfdone, plain, tmp_path_factory, name):
    program = BUILT / name
    recording = tmp_path_factory.mktemp("recording") / "run.halfdone"

    native = plain(program, cwd=tmp_path_factory.mktemp("native"), timeout=20).expect(0)
    assert native.stdout

    recorded = halfdone("record", "-o", recording, "--", program, timeout=20).expect(0)
    assert steady_lines(recorded.stdout) == steady_lines(native.stdout)

    files = files_in(halfdone.cwd)
    replayed = halfdone("replay", recording, timeout=20).expect(0)
    assert replayed.stdout == recorded.stdout
    assert files_in(halfdone.cwd) == files
