"""The rows that the benchmark prints."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    what: str
    plain: str = ""
    halfdone: str = ""
    result: str = ""
    goal: str = ""

    def __str__(self) -> str:
        figures = f"{self.plain:>10}{self.halfdone:>12}{self.result:>10}"
        return f"{self.what:<44}{figures}  {self.goal}".rstrip()


def goal(text: str, met: bool) -> str:
    return f"{text}: {'met' if met else 'MISSED'}"


def ms(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms"


def mib(size: int) -> str:
    return f"{size / 2**20:.1f} MiB"
