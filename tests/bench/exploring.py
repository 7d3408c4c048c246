"""The rows for `explore`: beside the plain sweep and CancelLens, and as cores and programs grow."""

import importlib
import itertools
import json
import os
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from tests.bench.measure import RECORDING, TIMEOUT, WORKLOADS, Launch, peak_bytes
from tests.bench.table import Row, goal, mib, ms
from tests.support.commands import (
    SAMPLES,
    Argument,
    Environment,
    Halfdone,
    Result,
    finish,
    run,
    start,
)
from tools import environments

# It has no annotations, and an import statement would put it before mypy.
servers = importlib.import_module("tests.support.servers")

CASES = SAMPLES / "python/cases"
CORES = sorted(os.sched_getaffinity(0))
REPORT = "report.json"
ENOUGH_SECONDS = 4  # a comparison that has taken this long is not repeated

PASSED, FAILED, NEVER_CAME, HUNG = 0, 1, 3, 4  # how a run of the sweep exits
BEYOND_THE_SWEEP = {"redis-pubsub-split-read"}  # it never splits a read

CANCELLENS = "cancellens==0.1.0"
# The function in which it must have cancelled, for its finding to be the case's bug.
CANCELLENS_CASES = {
    "aiosqlite-connect-thread-leak": "__aenter__",
    "httpcore-orphan-request": "_close_expired_connections",
    "redis-stale-reply": "read_response",
}

TOKIO_REQUESTS = 8
REQUESTS_FOR_TWO_CORES = 30
PYTEST = ("anyio==4.11.0", "pytest==9.2.0", "pytest-asyncio==1.3.0")

# Written out for each test, since tests that shared their code would be grouped as repeats.
TEST = """
async def test_{number}():
    queue = asyncio.Queue()
    producer = asyncio.create_task(queue.put({number}))
    with contextlib.suppress(asyncio.TimeoutError):
        assert await asyncio.wait_for(queue.get(), timeout=4) == {number}
    await producer
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    runs: int = 0

    @property
    def rate(self) -> float:
        return self.runs / self.seconds


@dataclass(frozen=True)
class Case:
    name: str

    @property
    def facts(self) -> Any:
        return json.loads((CASES / self.name / "case.json").read_text())

    @property
    def program(self) -> Path:
        return CASES / self.name / "program.py"

    def python(self, release: str = "buggy", *more_pins: str) -> Path:
        facts = self.facts[release]
        return environments.venv(facts["python"], [*facts["pins"], *more_pins])

    @contextmanager
    def served(self) -> Iterator[Environment]:
        """Starts the case's server, off the core that is measured if there is another."""
        if not self.facts["server"]:
            yield {"HTTP_PORT": servers.free_port()}
            return
        with on_cores(CORES[-1:]), getattr(servers, self.facts["server"])() as server:
            yield server.env


@contextmanager
def on_cores(cores: Sequence[int]) -> Iterator[None]:
    """Pins this thread, and so whatever it starts."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def until_found(launch: Launch, announcement: str) -> tuple[Timing, Result]:
    """The time to a line on standard error. The command runs on, so that it can be checked."""
    begin = time.perf_counter()
    with on_cores(CORES[:1]):
        process = launch()
    assert process.stderr
    errors, process.stderr = process.stderr, None
    lines: list[tuple[float, str]] = []
    reader = threading.Thread(
        target=lambda: lines.extend((time.perf_counter(), line) for line in errors), daemon=True
    )
    reader.start()
    result = finish(process, TIMEOUT)
    reader.join()
    errors.close()
    result = replace(result, stderr="".join(line for _, line in lines)).expect(1)
    found = [when for when, line in lines if line.startswith(announcement)]
    assert found, f"no line starts with {announcement!r}\n{result}"
    return Timing(found[0] - begin), result


def total(timings: Sequence[Timing]) -> Timing:
    return Timing(sum(one.seconds for one in timings), sum(one.runs for one in timings))


def rate_row(what: str, other: Timing, ours: Timing, least: float | None = None) -> Row:
    ratio = ours.rate / other.rate
    verdict = goal(f"{least}x or more", ratio >= least) if least else ""
    return Row(what, f"{other.rate:.1f}", f"{ours.rate:.1f}", f"{ratio:.2f}x", verdict)


def time_row(what: str, other: Timing, ours: Timing, least: float | None = None) -> Row:
    ratio = other.seconds / ours.seconds
    verdict = goal(f"{least}x sooner", ratio >= least) if least else ""
    return Row(what, ms(other.seconds), ms(ours.seconds), f"{ratio:.2f}x", verdict)


def with_runs(row: Row, other: Timing, ours: Timing) -> Row:
    counts = f"({other.runs} runs, {ours.runs} runs)"
    return replace(row, goal=f"{row.goal} {counts}".lstrip())


@dataclass(frozen=True)
class ExploringBench:
    halfdone: Halfdone
    version: str
    repeats: int
    cases: Sequence[str]

    def rows(self) -> Iterator[Row]:
        yield from self.beside_the_sweep()
        yield from self.beside_cancellens()
        yield self.tokio()
        yield self.two_cores()
        yield from self.long_loop()
        yield from self.many_tests()

    def medians(self, *measures: Callable[[], Timing]) -> list[Timing]:
        """Takes turns between the measures, so that a busy spell on the machine slows them all."""
        rounds: list[list[Timing]] = []
        begin = time.perf_counter()
        for _ in range(self.repeats):
            rounds.append([measure() for measure in measures])
            if time.perf_counter() - begin > ENOUGH_SECONDS:
                break
        return [
            Timing(
                statistics.median(one.seconds for one in column),
                statistics.median_low(one.runs for one in column),
            )
            for column in zip(*rounds, strict=True)
        ]

    def start(
        self, *arguments: Argument, cores: int = 1, env: Environment | None = None
    ) -> "subprocess.Popen[str]":
        for name in (REPORT, RECORDING):
            (self.halfdone.cwd / name).unlink(missing_ok=True)
        options = ("-j", cores, "--json", REPORT, "-o", RECORDING)
        with on_cores(CORES[:cores]):
            return self.halfdone.start("explore", *options, *arguments, env=env)

    def checked_runs(self, kind: str | None) -> int:
        """How many the latest exploration made. It must have confirmed `kind`, or been clean."""
        report = json.loads((self.halfdone.cwd / REPORT).read_text())
        runs, findings = report["runs"], [(one["kind"], one["grade"]) for one in report["findings"]]
        if kind:
            assert (kind, "confirmed") in findings, (report["command"], findings)
        else:
            assert 0 < runs["clean"] == runs["total"], (report["command"], runs)
        return int(runs["total"])

    def explore(
        self,
        *arguments: Argument,
        kind: str | None = None,
        cores: int = 1,
        env: Environment | None = None,
    ) -> Timing:
        begin = time.perf_counter()
        result = finish(self.start(*arguments, cores=cores, env=env), TIMEOUT)
        seconds = time.perf_counter() - begin
        result.expect(1 if kind else 0)
        return Timing(seconds, self.checked_runs(kind))

    def sweep(self, case: Case, env: Environment) -> Timing:
        """A fresh process for each turn of the loop, quiet and then busy."""
        command = (case.python(), WORKLOADS / "expire_on_turn.py")
        statuses = []
        begin = time.perf_counter()
        with on_cores(CORES[:1]):
            for mode in ("quiet", "busy"):
                for turn in itertools.count():
                    result = run(*command, mode, turn, case.program, cwd=self.halfdone.cwd, env=env)
                    if result.status == NEVER_CAME:
                        break
                    # A program that fails whatever the turn would be swept for ever.
                    assert result.status in (PASSED, FAILED, HUNG), result
                    assert turn < 200, result
                    statuses.append(result.status)
        seconds = time.perf_counter() - begin
        found = any(status != PASSED for status in statuses)
        assert found or case.name in BEYOND_THE_SWEEP, f"the sweep missed {case.name}"
        return Timing(seconds, len(statuses))

    def beside_the_sweep(self) -> Iterator[Row]:
        times, rates = [], {}
        yield Row("explore --live, one core: time", "sweep")
        for case in map(Case, self.cases):
            with case.served() as env:
                explore = partial(self.explore, kind=case.facts["kind"], env=env)
                command = ("--", case.python(), case.program)
                measures = [partial(self.sweep, case, env), partial(explore, "--live", *command)]
                if not case.facts["server"]:
                    measures.append(partial(explore, "--exhaustive", *command))
                sweep, ours, *exhaustive = self.medians(*measures)
            times.append((sweep, ours))
            if exhaustive:
                rates[case.name] = (sweep, exhaustive[0])
            name = case.name + " (sweep misses)" * (case.name in BEYOND_THE_SWEEP)
            yield with_runs(time_row(f"  {name}", sweep, ours), sweep, ours)
        sweep, ours = map(total, zip(*times, strict=True))
        yield time_row("  all of them", sweep, ours, least=2)

        if rates:
            yield Row("explore --exhaustive: runs a second", "sweep")
            for name, pair in rates.items():
                yield with_runs(rate_row(f"  {name}", *pair), *pair)
            sweep, ours = map(total, zip(*rates.values(), strict=True))
            yield rate_row("  all of them", sweep, ours, least=20)

    def cancellens(self, case: Case, release: str, env: Environment) -> Launch:
        command = (case.python(release, CANCELLENS), WORKLOADS / "with_cancellens.py", case.name)
        return partial(start, *command, cwd=self.halfdone.cwd, env=env)

    def cancellens_finds(self, case: Case, env: Environment) -> Timing:
        timing, result = until_found(self.cancellens(case, "buggy", env), "cancellens: found")
        assert CANCELLENS_CASES[case.name] in result.stdout.replace(".", " ").split(), result
        return timing

    def halfdone_finds(self, case: Case, env: Environment) -> Timing:
        launch = partial(self.start, "--live", "--", case.python(), case.program, env=env)
        timing, _ = until_found(launch, "halfdone: found ")
        self.checked_runs(case.facts["kind"])
        return timing

    def beside_cancellens(self) -> Iterator[Row]:
        cases = [Case(name) for name in self.cases if name in CANCELLENS_CASES]
        if cases:
            yield Row("time to the finding, one core", "CancelLens")
        for case in cases:
            with case.served() as env:
                finish(self.cancellens(case, "fixed", env)()).expect(0)
                theirs, ours = self.medians(
                    partial(self.cancellens_finds, case, env),
                    partial(self.halfdone_finds, case, env),
                )
            yield time_row(f"  {case.name}", theirs, ours, least=2)

    def tokio(self) -> Row:
        target = environments.cargo(
            WORKLOADS / "rust", "build", "--release", "--bin", "tokio_timeouts"
        )
        command = (target / "release/tokio_timeouts", TOKIO_REQUESTS)
        [timing] = self.medians(partial(self.explore, "--exhaustive", "--", *command))
        what = f"tokio, one core: {timing.runs:,} runs, a second"
        verdict = goal("1,000 or more", timing.rate >= 1000)
        return Row(what, "", ms(timing.seconds), f"{timing.rate:,.0f}", verdict)

    def requests(self, count: int) -> list[Argument]:
        return [environments.venv(self.version), WORKLOADS / "timed_requests.py", count]

    def two_cores(self) -> Row:
        if len(CORES) < 2:
            return Row("two cores against one", goal="not measured: there is only one")
        command = self.requests(REQUESTS_FOR_TWO_CORES)
        explore = partial(self.explore, "--exhaustive", "--", *command)
        one, two = self.medians(explore, partial(explore, cores=2))
        assert one.runs == two.runs, (one, two)
        return time_row(f"two cores against one, {one.runs:,} runs", one, two, least=1.8)

    def long_loop(self) -> Iterator[Row]:
        return self.growth("requests in a loop", 1_000, self.requests)

    def many_tests(self) -> Iterator[Row]:
        def suite(count: int) -> list[Argument]:
            path = self.halfdone.cwd / f"test_{count}.py"
            tests = (TEST.format(number=number) for number in range(count))
            path.write_text("import asyncio\nimport contextlib\n" + "".join(tests))
            python = environments.venv(self.version, PYTEST)
            return [python, "-m", "pytest", "-q", "-p", "no:anyio", "--asyncio-mode=auto", path]

        return self.growth("pytest tests", 10, suite)

    def growth(
        self, what: str, size: int, command: Callable[[int], Sequence[Argument]]
    ) -> Iterator[Row]:
        """A default exploration on one core, at 1x and 10x the boundaries."""
        timings, peaks = [], []
        for count in (size, 10 * size):
            launch = partial(self.start, "--", *command(count))
            begin = time.perf_counter()
            with on_cores(CORES[-1:]):  # sampling the memory must not take the measured core
                peaks.append(peak_bytes(launch)[0])
            timings.append(Timing(time.perf_counter() - begin, self.checked_runs(None)))
        few, many = timings
        ratio = many.seconds / few.seconds
        yield Row(f"explore {what}", f"{size:,}", f"{10 * size:,}")
        yield Row("  injected runs", f"{few.runs:,}", f"{many.runs:,}")
        verdict = goal("12x or less", ratio <= 12)
        yield Row("  time", ms(few.seconds), ms(many.seconds), f"{ratio:.2f}x", verdict)
        small, large = peaks
        yield Row("  peak memory of halfdone", mib(small), mib(large), f"{large / small:.2f}x")
