"""Measures halfdone beside the plain run, and prints one table. A missed goal is not an error."""

import argparse
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from tests.bench.exploring import CASES, ExploringBench
from tests.bench.measure import (
    RECORDING,
    WORKLOADS,
    Launch,
    instructions,
    median_seconds,
    peak_bytes,
)
from tests.bench.native import NativeBench
from tests.bench.table import Row, goal, mib, ms
from tests.support.commands import (
    BINARY,
    Argument,
    Environment,
    Halfdone,
    finish,
    run,
    start,
)
from tools import environments

PARTS = ("python", "analysis", "window", "native", "exploring")
SMALL, LARGE = 32, 16384

# Without these the echo spends its time in mmap, and the slow baseline flatters every ratio.
MALLOC = {"MALLOC_MMAP_THRESHOLD_": 4194304, "MALLOC_TRIM_THRESHOLD_": 33554432}


@dataclass(frozen=True)
class Bench:
    halfdone: Halfdone
    version: str
    repeats: int
    round_trips: int
    pins: tuple[str, ...] = ()

    @cached_property
    def python(self) -> Path:
        return environments.venv(self.version, self.pins)

    def rows(self) -> Iterator[Row]:
        count = self.round_trips
        yield from self.speed(f"echo, {SMALL} B", "echo.py", count, SMALL, has_goals=True)
        yield self.size(f"echo, {SMALL} B", count, limit=25)
        yield from self.speed(f"echo, {LARGE} B", "echo.py", count // 10, LARGE)
        yield self.size(f"echo, {LARGE} B", count // 10)
        yield from self.speed("start-up", "start_up.py")
        yield from self.speed("thread pool", "thread_pool.py", count // 10)
        yield from self.speed("tasks with timeouts", "many_tasks.py", count // 2)
        others = replace(self, pins=environments.OTHER_LOOPS)
        yield from others.speed("echo on uvloop", "other_loops.py", "uvloop", count)
        yield from others.speed("echo on trio", "other_loops.py", "trio", count // 5)
        yield from self.growth()

    def plain(self, workload: str, *arguments: Argument) -> Launch:
        command = [self.python, WORKLOADS / workload]
        return partial(start, *command, *arguments, cwd=self.halfdone.cwd, env=MALLOC)

    def record(self, workload: str, *arguments: Argument) -> Launch:
        return self.tool(
            "record", "-o", RECORDING, "--", self.python, WORKLOADS / workload, *arguments
        )

    def tool(self, *arguments: Argument) -> Launch:
        return partial(self.halfdone.start, *arguments, env=MALLOC)

    def speed(
        self, name: str, workload: str, *arguments: Argument, has_goals: bool = False
    ) -> Iterator[Row]:
        launches = [
            self.plain(workload, *arguments),
            self.record(workload, *arguments),
            self.tool("replay", RECORDING),
        ]
        plain, record, replay = median_seconds(launches, self.repeats)
        for step, seconds, verdict in [
            ("record", record, goal("1.10x or less", record <= 1.10 * plain)),
            ("replay", replay, goal("below 1x", replay < plain)),
        ]:
            ratio = f"{seconds / plain:.2f}x"
            yield Row(
                f"{name}: {step}", ms(plain), ms(seconds), ratio, verdict if has_goals else ""
            )

    def size(self, name: str, round_trips: int, limit: int | None = None) -> Row:
        """Of the latest recording, start-up included."""
        size = (self.halfdone.cwd / RECORDING).stat().st_size
        each = size / round_trips
        verdict = goal(f"{limit} B or less", each <= limit) if limit else ""
        return Row(f"{name}: bytes a round trip", "", mib(size), f"{each:.1f} B", verdict)

    def growth(self) -> Iterator[Row]:
        """The small echo at 1x and 10x its length."""
        own, shown = [], []
        for factor in (1, 10):
            echo = ("echo.py", self.round_trips * factor, SMALL)
            plain, _ = peak_bytes(self.plain(*echo))
            recorder, program = peak_bytes(self.record(*echo))
            own.append(recorder)
            shown += median_seconds([self.tool("show", RECORDING)], self.repeats)
            what = f"peak memory of the program, {factor}x length"
            yield Row(what, mib(plain), mib(program), f"{program / plain:.2f}x")

        flat = goal("no growth (1.10x or less)", own[1] <= 1.10 * own[0])
        yield Row("peak memory of halfdone, 1x length", "", mib(own[0]))
        yield Row("  10x length, against 1x", "", mib(own[1]), f"{own[1] / own[0]:.2f}x", flat)
        yield Row("show, 1x length", "", ms(shown[0]))
        yield Row("  10x length, against 1x", "", ms(shown[1]), f"{shown[1] / shown[0]:.2f}x")

    def analysis(self) -> Iterator[Row]:
        """Reading, timelines, plan, effects in flight and a judgement, at 1x and 10x the events."""
        events, counts, launches = [], [], []
        for factor in (1, 10):
            tool = (BINARY.with_name("bench_analysis"), f"{factor}.halfdone")
            workload = (WORKLOADS / "many_effects.py", self.round_trips * factor // 10)
            env = {"XDG_CONFIG_HOME": self.halfdone.config}
            run(*tool, self.python, *workload, cwd=self.halfdone.cwd, env=env, timeout=900).expect(
                0
            )
            count, printed = instructions(*tool, cwd=self.halfdone.cwd)
            events.append(int(printed))
            counts.append(count)
            launches.append(partial(start, *tool, cwd=self.halfdone.cwd))
        seconds = median_seconds(launches, self.repeats)
        more = events[1] / events[0]
        yield Row(f"analysis of {events[0]:,} events", "", ms(seconds[0]))
        for what, shown, (few, many) in [
            ("time", ms(seconds[1]), seconds),
            ("instructions", f"{counts[1] / 1e9:.1f} G", counts),
        ]:
            linear = goal("no faster than the events", round(many / few, 1) <= round(more, 1))
            yield Row(f"  {more:.1f}x the events: {what}", "", shown, f"{many / few:.1f}x", linear)

    def window(self) -> Iterator[Row]:
        """The GUI on ten million events, with ten thousand in the place of the plain run."""
        measured = []
        for tasks, rounds in [(100, 15), (10_000, 157)]:
            finish(self.record("crowd.py", tasks, rounds)(), timeout=900).expect(0)
            env: Environment = {
                "QT_QPA_PLATFORM": "offscreen",
                "XDG_CONFIG_HOME": self.halfdone.config,
            }
            measure = partial(
                run, BINARY.with_name("bench_gui"), RECORDING, cwd=self.halfdone.cwd, env=env
            )
            runs = [map(float, measure().expect(0).stdout.split()) for _ in range(self.repeats)]
            measured.append([statistics.median(column) for column in zip(*runs, strict=True)])
        events, *times, memory = zip(*measured, strict=True)
        yield Row("GUI: events", *(f"{count:,.0f}" for count in events))
        names = ["first paint", "all loaded", "longest stall meanwhile"]
        names += [
            f"{move}: {which} frame" for move in ("zoom", "pan") for which in ("mean", "worst")
        ]
        for name, (few, many) in zip(names, times, strict=True):
            has_goal = name == "first paint" or name.endswith("mean frame")
            verdict = goal("2x or less", many <= 2 * few) if has_goal else ""
            yield Row(
                f"  {name}",
                f"{few * 1000:.1f} ms",
                f"{many * 1000:.1f} ms",
                f"{many / few:.2f}x",
                verdict,
            )
        small = goal("under 500 MB", memory[1] < 500e6)
        yield Row("  peak memory", mib(int(memory[0])), mib(int(memory[1])), "", small)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--python", choices=environments.PYTHON_VERSIONS, default="3.12")
    parser.add_argument("--repeats", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--round-trips", type=int, default=100_000, help="default: %(default)s")
    parser.add_argument("--only", choices=PARTS, help="run one part alone")
    cases = sorted(folder.name for folder in CASES.iterdir())
    parser.add_argument(
        "--case",
        choices=cases,
        action="append",
        metavar="NAME",
        help="of the Python cases, explore only this one; repeatable",
    )
    options = parser.parse_args()

    print(f"Python {options.python}, {options.round_trips:,} round trips")
    print(f"Times are medians of {options.repeats}\n")
    print(Row("", "plain", "halfdone", "result", "goal"), flush=True)
    with tempfile.TemporaryDirectory(prefix="halfdone-bench-") as folder:
        halfdone = Halfdone(cwd=Path(folder), config=Path(folder, "config"))
        bench = Bench(halfdone, options.python, options.repeats, options.round_trips)
        native = NativeBench(halfdone, options.repeats, options.round_trips)
        exploring = ExploringBench(halfdone, options.python, options.repeats, options.case or cases)
        parts = {
            "python": bench.rows,
            "analysis": bench.analysis,
            "window": bench.window,
            "native": native.rows,
            "exploring": exploring.rows,
        }
        for part in [options.only] if options.only else PARTS:
            for row in parts[part]():
                print(row, flush=True)


if __name__ == "__main__":
    main()
