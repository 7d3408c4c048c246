"""Running programs, plainly and under halfdone, always with a time limit."""

import json
import os
import shlex
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPO = Path(__file__).resolve().parents[2]
SAMPLES = REPO / "samples"
PACKAGE = REPO / "recorder/adapters/python/package"
BINARY = Path(os.environ.get("HALFDONE") or REPO / "build/bin/halfdone").resolve()

# Exit statuses of record and replay that are not the program's own.
HUNG = 124
HALFDONE_FAILED = 125

Argument = str | int | Path
Environment = Mapping[str, Argument]


@dataclass(frozen=True)
class Result:
    command: str
    status: int
    stdout: str
    stderr: str

    def __str__(self) -> str:
        return f"$ {self.command}\n[status {self.status}]\n{self.stdout}\n[stderr]\n{self.stderr}"

    def expect(self, status: int) -> "Result":
        if self.status != status:
            raise AssertionError(f"expected status {status}\n{self}")
        return self


def start(*command: Argument, cwd: Path, env: Environment | None = None) -> "subprocess.Popen[str]":
    """Starts a command in a session of its own, with `env` added to this process's environment."""
    return subprocess.Popen(
        [str(argument) for argument in command],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="backslashreplace",
        start_new_session=True,
    )


def finish(process: "subprocess.Popen[str]", timeout: float = 60, stdin: str = "") -> Result:
    """Waits for what start() started. One that overruns is killed, with its group, and fails."""
    assert isinstance(process.args, list)
    command = shlex.join(process.args)
    with process:
        try:
            stdout, stderr = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired as overrun:
            said = b"\n".join([overrun.stdout or b"", overrun.stderr or b""])
            raise AssertionError(
                f"still running after {timeout} s\n$ {command}\n{said.decode(errors='replace')}"
            ) from None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    return Result(command, process.returncode, stdout, stderr)


def run(
    *command: Argument,
    cwd: Path,
    env: Environment | None = None,
    timeout: float = 60,
    stdin: str = "",
) -> Result:
    return finish(start(*command, cwd=cwd, env=env), timeout, stdin)


@dataclass(frozen=True)
class Halfdone:
    """The halfdone command, as run by one user (told by `config`) in one directory."""

    cwd: Path
    config: Path

    def start(
        self, *arguments: Argument, env: Environment | None = None
    ) -> "subprocess.Popen[str]":
        env = {"XDG_CONFIG_HOME": self.config, **(env or {})}
        return start(BINARY, *arguments, cwd=self.cwd, env=env)

    def __call__(
        self,
        *arguments: Argument,
        env: Environment | None = None,
        timeout: float = 60,
        stdin: str = "",
    ) -> Result:
        return finish(self.start(*arguments, env=env), timeout, stdin)

    def explore(
        self, *arguments: Argument, env: Environment | None = None, timeout: float = 600
    ) -> tuple[Result, Any]:
        """Runs `explore --json`, and also gives the report."""
        path = self.cwd / "report.json"
        path.unlink(missing_ok=True)
        result = self("explore", "--json", path, *arguments, env=env, timeout=timeout)
        assert path.exists(), f"explore wrote no report\n{result}"
        return result, json.loads(path.read_text())
