"""What must hold of a buggy program and of its fixed form, whichever they are."""

import re
import textwrap

from tests.support.commands import HUNG

RECORDING = "run.halfdone"
HANG = None


def explore_buggy(halfdone, *arguments, kind=None, env=None):
    """Expects a confirmed first finding, of `kind` if that is given. Leaves RECORDING."""
    result, report = halfdone.explore("-o", RECORDING, *arguments, env=env)
    result.expect(1)
    first = report["findings"][0]
    assert first["grade"] == "confirmed", result
    assert first["injection"], result
    assert first["stack"], result
    assert report["runs"]["confirmed"] > 0, result
    if kind:
        assert first["kind"] == kind, result
    return result


def explore_fixed(halfdone, *arguments, env=None):
    result, report = halfdone.explore("-o", RECORDING, *arguments, env=env)
    result.expect(0)
    runs = report["runs"]
    assert runs["clean"] > 0, result
    assert (runs["confirmed"], runs["inconclusive"]) == (0, 0), result


def replay_witness(halfdone, explored, failure):
    """Expects finding 1 to fail as `explored` reported: by HANG, or an error matching `failure`."""
    replayed = halfdone("replay", RECORDING, "--finding", 1)
    if failure is HANG:
        replayed.expect(HUNG)
        return
    replayed.expect(1)
    error = re.search(rf"^(?:\w+\.)*((?:{failure})\b.{{0,40}})", replayed.stderr, re.MULTILINE)
    assert error, replayed
    assert error[1] in explored.stdout + explored.stderr, f"{replayed}\n{explored}"


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text).lstrip("\n"))


def kinds_in(report):
    return [(finding["kind"], finding["grade"]) for finding in report["findings"]]


def grades_in(report):
    return {injection["id"]: injection["grade"] for injection in report["injections"]}
