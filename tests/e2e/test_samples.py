"""The bundled samples. Their peers are in the same process, so they need no --live.

Each form has its command and its report in a text file. UPDATE_REPORTS=1 rewrites those.
"""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.commands import HALFDONE_FAILED, REPO, SAMPLES
from tests.support.findings import RECORDING, kinds_in
from tools.environments import PYTHON_VERSIONS

ON_UVLOOP = Path(__file__).parent / "programs/on_uvloop.py"
NAMES = sorted(path.parent.name for path in SAMPLES.glob("python/*/buggy.py"))
FORMS = ["buggy", "fixed"]

# What depends on timing, on ports, or on the release of Python or trio.
VARYING = [
    (r"^halfdone: (.*cannot follow|found ).*\n|^  \d+ more left out .*\n", ""),
    (r"\d+ of \d+ injections?", "N of N injections"),
    (r"from \d+ injections? at \d+ boundar\w+:.*, (\d+ inconclusive)", r"with \1"),
    (r"\b\d+ (?=completed|undone|kept for|handed over|resource closed)", ""),
    (r"((?:asyncio|trio)/\w+\.py|threading\.py|127\.0\.0\.1):\d+", r"\1:N"),
    (r"^(  (?:.{9} at|        from)  \S+) +", r"\1  "),
]


def expected_report(name, form):
    return (SAMPLES / "python" / name / f"{form}.txt").read_text()


def explore_sample(halfdone, name, form, *command):
    shutil.copytree(SAMPLES / "python" / name, halfdone.cwd, dirs_exist_ok=True)
    words = shlex.split(expected_report(name, form).splitlines()[0])
    options = words[words.index("explore") + 1 : words.index("--")]
    return halfdone.explore("-o", RECORDING, *options, "--", *command, f"{form}.py")


def expected_kinds(name, form):
    return re.findall(r"^finding \d+: (\S+) \((\w+)\)", expected_report(name, form), re.MULTILINE)


def check_kinds(halfdone, name, *command):
    for form in FORMS:
        result, report = explore_sample(halfdone, name, form, *command)
        assert kinds_in(report) == expected_kinds(name, form), result
        assert result.status in (0, 1), result


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", NAMES)
def test_report_is_as_expected_and_the_witness_replays(halfdone, plain, loops, name, form):
    result, report = explore_sample(halfdone, name, form, loops())
    text = result.stderr
    for pattern, replacement in VARYING:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    expected = expected_report(name, form)
    text = f"{expected.splitlines()[0]}\n{text}[status {result.status}]\n"
    if os.environ.get("UPDATE_REPORTS"):
        (SAMPLES / "python" / name / f"{form}.txt").write_text(text)
    assert text == expected
    assert bool(report["findings"]) == (form == "buggy")
    if report["findings"]:
        replayed = halfdone("replay", RECORDING, "--finding", 1)
        assert replayed.status != HALFDONE_FAILED, replayed
    assert plain(loops(), f"{form}.py").expect(0).stderr == ""


def test_each_kind_has_a_sample_and_a_section():
    kinds = set(re.findall(r'= "([a-z-]+)";', (REPO / "replayer/analysis/kinds.hpp").read_text()))
    assert len(kinds) == 13
    assert {kind for name in NAMES for kind, _ in expected_kinds(name, "buggy")} == kinds
    assert set(re.findall(r"^## ([a-z-]+)$", (REPO / "docs/kinds.md").read_text(), re.M)) == kinds


@pytest.mark.parametrize("version", sorted(set(PYTHON_VERSIONS) - {"3.12"}))
@pytest.mark.parametrize(
    "name",
    ["closes_resource", "lost_item", "pool_slot", "export_job", "returned_task", "trio_lost_item"],
)
def test_other_pythons_find_the_same(halfdone, loops, name, version):
    check_kinds(halfdone, name, loops(version))


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in NAMES
        if "import trio" not in (SAMPLES / "python" / name / "buggy.py").read_text()
    ],
)
def test_uvloop_finds_the_same(halfdone, loops, name):
    check_kinds(halfdone, name, loops(), ON_UVLOOP)
