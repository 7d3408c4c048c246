"""The rows for Rust and C++ programs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tests.bench.measure import RECORDING, WORKLOADS, Launch, instructions, median_seconds
from tests.bench.table import Row, goal, ms
from tests.support.commands import Argument, Halfdone, start
from tools import environments

Command = Sequence[Argument]

TEXT = WORKLOADS / "cpp/asio_echo.cpp"  # what the echoes cut their messages from
YIELDS = 300


@dataclass(frozen=True)
class Limit:
    ratio: float
    rounded_to: int | None = None

    def verdict(self, ratio: float) -> str:
        judged = ratio if self.rounded_to is None else round(ratio, self.rounded_to)
        return goal(f"{self.ratio}x or less", judged <= self.ratio)


RECORD, REPLAY, ADAPTER, CHECK = Limit(1.25), Limit(0.5), Limit(1.02), Limit(1.0, rounded_to=1)


@dataclass(frozen=True)
class NativeBench:
    halfdone: Halfdone
    repeats: int
    round_trips: int

    def rows(self) -> Iterator[Row]:
        rust = environments.cargo(WORKLOADS / "rust", "build", "--release") / "release"
        cpp = environments.cmake_build(WORKLOADS / "cpp", "bench")
        yield from self.speed("tokio echo", rust / "tokio_echo")
        yield from self.speed("tokio echo, 2 workers", rust / "tokio_echo_threads", has_goals=False)
        yield from self.speed("Asio echo", cpp / "asio_echo")
        yield from self.adapter("tokio echo, crate outside halfdone", rust / "tokio_echo")
        yield from self.adapter("Asio echo, headers outside halfdone", cpp / "asio_echo")
        yield from self.check("Rust", rust / "cancel_check")
        yield from self.check("C++", cpp / "cancel_check")

    def echo(self, program: Path) -> Command:
        return [program, self.round_trips, TEXT]

    def plain(self, command: Command) -> Launch:
        return partial(start, *command, cwd=self.halfdone.cwd)

    def speed(self, name: str, program: Path, has_goals: bool = True) -> Iterator[Row]:
        launches: list[Launch] = [
            self.plain(self.echo(program)),
            partial(self.halfdone.start, "record", "-o", RECORDING, "--", *self.echo(program)),
            partial(self.halfdone.start, "replay", RECORDING),
        ]
        plain, record, replay = median_seconds(launches, self.repeats)
        for step, seconds, limit in [("record", record, RECORD), ("replay", replay, REPLAY)]:
            ratio = seconds / plain
            verdict = limit.verdict(ratio) if has_goals else ""
            yield Row(f"{name}: {step}", ms(plain), ms(seconds), f"{ratio:.2f}x", verdict)

    def adapter(self, name: str, program: Path) -> Iterator[Row]:
        """What the crate or the headers cost a program that runs without halfdone."""
        adapted = program.with_name(f"{program.name}_adapted")
        return self.compare(name, self.echo(program), self.echo(adapted), ADAPTER)

    def check(self, language: str, program: Path) -> Iterator[Row]:
        """With a loop that polls and drops in the place of the plain run."""
        size = (max(self.round_trips // 1000, 1), YIELDS)
        bare, ours = ([program, way, *size] for way in ("bare", "halfdone"))
        return self.compare(f"assert_cancel_safe in {language}", bare, ours, CHECK)

    def compare(self, name: str, plain: Command, ours: Command, limit: Limit) -> Iterator[Row]:
        """Instructions are steady where time is not, but leave out the kernel's share."""
        seconds = median_seconds([self.plain(plain), self.plain(ours)], self.repeats)
        counts = [instructions(*command, cwd=self.halfdone.cwd)[0] for command in (plain, ours)]
        for what, shown, (without, with_ours) in [
            (f"{name}: time", map(ms, seconds), seconds),
            ("  instructions", (f"{count / 1e6:.0f} M" for count in counts), counts),
        ]:
            ratio = with_ours / without
            before, after = shown
            yield Row(what, before, after, f"{ratio:.3f}x", limit.verdict(ratio))
