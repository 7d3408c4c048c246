"""The window, on recordings that are made here. window_test.cpp drives it."""

import shutil
import struct
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.commands import BINARY, SAMPLES, run
from tests.support.findings import write_files
from tests.support.user import RETRYING_CLIENT, peer
from tools.environments import Unavailable

NO_DISPLAY = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "QT_QPA_PLATFORM": ""}

PROGRAMS = {
    "markup.py": """
        import asyncio, sys
        async def work():
            print("<h1>one</h1>\\x1b[2J", flush=True)
            await asyncio.sleep(0.001)
            print("two", file=sys.stderr)
        async def main():
            work.__qualname__ = "<b>worker</b>"
            await asyncio.create_task(work())
        asyncio.run(main())
    """,
    "long.py": """
        import asyncio
        async def hold(lock):
            await lock.acquire()
            await asyncio.sleep(0.001)
            lock.release()
        async def main():
            for _ in range(15_000):
                await asyncio.sleep(0)
            lock = asyncio.Lock()
            await hold(lock)
        asyncio.run(main())
    """,
}


def size_of(picture):
    return struct.unpack(">II", picture.read_bytes()[16:24])


def test_the_window_under_xvfb(halfdone, python, tmp_path_factory):
    driver = BINARY.with_name("window_test")
    # Xvfb runs its keymap compiler by this path, so an unpacked one is of no use.
    if not (driver.exists() and shutil.which("xvfb-run") and Path("/usr/bin/xkbcomp").exists()):
        raise Unavailable("Qt 6 and Xvfb are needed; ./dev test installs them, given root")
    folder = halfdone.cwd
    write_files(folder, PROGRAMS | {"client.py": RETRYING_CLIENT})
    for name in ("stale_reply", "lost_wakeup", "concurrent_reuse"):
        program = SAMPLES / "python" / name / "buggy.py"
        halfdone("explore", "-o", f"{name}.halfdone", "--", python, program).expect(1)
    halfdone("explore", "-o", "long.halfdone", "--op", "hold", "--", python, "long.py").expect(1)
    shutil.copy(SAMPLES / "python/leaked_lock/buggy.py", folder / "since_fixed.py")
    halfdone("explore", "-o", "since_fixed.halfdone", "--", python, "since_fixed.py").expect(1)
    shutil.copy(SAMPLES / "python/leaked_lock/fixed.py", folder / "since_fixed.py")
    halfdone("record", "-o", "markup.halfdone", "--", python, "markup.py").expect(0)
    whole = (folder / "stale_reply.halfdone").read_bytes()
    (folder / "cut.halfdone").write_bytes(whole[: len(whole) * 2 // 3])
    stranger = replace(halfdone, config=tmp_path_factory.mktemp("stranger"))
    with peer() as server:
        stranger(
            "explore", "-o", "foreign.halfdone", "--", python, "client.py", server.port
        ).expect(3)
        env = {"XDG_CONFIG_HOME": halfdone.config, "PYTHON": python, "QT_QPA_PLATFORM": "xcb"}
        xvfb = ("xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x900x24")
        run(*xvfb, driver, cwd=folder, env=env, timeout=280).expect(0)


@pytest.fixture
def recording(halfdone, python):
    program = SAMPLES / "python/leaked_lock/buggy.py"
    halfdone("explore", "-o", "run.halfdone", "--", python, program).expect(1)
    return halfdone.cwd / "run.halfdone"


def test_a_screenshot_needs_only_the_file(halfdone, recording):
    pictures = {}
    for name, options, env in [
        ("light", ["--theme", "light"], {}),
        ("dark", ["--theme", "Dark"], {}),
        ("large", ["--size", "1920x1080"], {}),
        ("dense", [], {"QT_SCALE_FACTOR": 2}),
    ]:
        pictures[name] = halfdone.cwd / f"{name}.png"
        result = halfdone(
            "gui", recording, "--screenshot", pictures[name], *options, env=NO_DISPLAY | env
        )
        assert result.expect(0).stderr == ""
    sizes = [size_of(picture) for picture in pictures.values()]
    assert sizes == [(1366, 768), (1366, 768), (1920, 1080), (2732, 1536)]
    assert pictures["light"].read_bytes() != pictures["dark"].read_bytes()
    assert not (halfdone.config / "halfdone/gui.conf").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["notes.txt", "--screenshot", "a.png"], "not a halfdone recording"),
        (["absent", "--screenshot", "a.png"], "absent does not exist"),
        (["--screenshot", "notes.txt"], "must end in .png"),
        (["--screenshot", "nowhere/a.png"], "cannot write nowhere/a.png"),
        (["--screenshot", "a.png", "--size", "big"], "not a size"),
        ([], "no window can be opened"),
    ],
)
def test_a_mistake_is_named(halfdone, arguments, cause):
    write_files(halfdone.cwd, {"notes.txt": "my notes, which are no recording"})
    assert cause in halfdone("gui", *arguments, env=NO_DISPLAY).expect(2).stderr
    assert [path.name for path in halfdone.cwd.iterdir()] == ["notes.txt"]
