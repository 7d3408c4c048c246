"""The bundled samples. Their peers are in the same process, so they need no --live."""

import pytest

from tests.support.commands import SAMPLES
from tests.support.findings import explore_buggy, explore_fixed, replay_witness
from tools.environments import PYTHON_VERSIONS

each_sample = pytest.mark.parametrize(
    ("sample", "version"),
    [
        *(("stale_reply", version) for version in PYTHON_VERSIONS),
        ("lost_input", "3.12"),
        ("torn_output", "3.12"),
    ],
)


@each_sample
@pytest.mark.parametrize("form", ["buggy.py", "fixed.py"])
def test_passes_when_run_plainly(plain, venv, sample, version, form):
    result = plain(venv(version), SAMPLES / "python" / sample / form).expect(0)
    assert result.stderr == ""


@each_sample
def test_buggy_form_is_confirmed_and_replays(halfdone, venv, sample, version):
    program = SAMPLES / "python" / sample / "buggy.py"
    explored = explore_buggy(halfdone, "--", venv(version), program, kind=sample.replace("_", "-"))
    replay_witness(halfdone, explored, "AssertionError")


@each_sample
def test_fixed_form_is_clean(halfdone, venv, sample, version):
    explore_fixed(halfdone, "--", venv(version), SAMPLES / "python" / sample / "fixed.py")
