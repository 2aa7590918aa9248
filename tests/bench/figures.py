"""Rows, the figures that they measure, and the table that shows them."""

import statistics
from collections.abc import Callable
from typing import NamedTuple

from movers import Mover
from rig import Rig


class Figure(NamedTuple):
    """Something that a row measures in each round."""

    name: str
    decimals: int = 0
    java: str = ""  # the stated baseline: the Java SMM on a 2-core machine, over loopback TLS
    at_least: float | None = None
    at_most: float | None = None
    under: float | None = None

    def text(self, value: float) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return f"{value:,.{self.decimals}f}"

    def verdict(self, value: float) -> str:
        if isinstance(value, bool):
            target, met = "yes", value
        elif self.at_least is not None:
            target, met = f"at least {self.at_least:g}", value >= self.at_least
        elif self.at_most is not None:
            target, met = f"at most {self.at_most:g}", value <= self.at_most
        elif self.under is not None:
            target, met = f"under {self.under:g}", value < self.under
        else:
            return ""
        return f"{target}: {'met' if met else 'MISSED'}"


Round = dict[Figure, float]


class Row(NamedTuple):
    title: str
    run_round: Callable[[Rig, Mover], Round]
    rounds: int = 1


class Result(NamedTuple):
    title: str
    rounds: list[Round]
    peer: Round
    note: str = ""
    failed: bool = False


def _cells(figure: Figure, result: Result) -> list[str]:
    values = sorted(measured[figure] for measured in result.rounds)
    median = statistics.median_low(values)
    spread = f"{figure.text(values[0])} to {figure.text(values[-1])}" if values[1:] else ""
    peer = figure.text(result.peer[figure]) if figure in result.peer else ""
    return [figure.name, figure.text(median), spread, peer, figure.java, figure.verdict(median)]


def print_table(results: list[Result]) -> None:
    """A column that nothing fills is left out."""
    heading = ["", "smm", "range", "peer", "Java, stated", "target"]
    blocks = [[_cells(figure, result) for measured in result.rounds[:1] for figure in measured]
              for result in results]
    lines = [cells for block in blocks for cells in block]
    widths = {column: max(len(cells[column]) for cells in [heading, *lines])
              for column in range(len(heading)) if any(cells[column] for cells in lines)}

    def print_line(cells: list[str]) -> None:
        print("".join(f"   {cells[column]:{'<>>>><'[column]}{width}}"
                      for column, width in widths.items()).rstrip())

    print_line(heading)
    for result, block in zip(results, blocks):
        print(result.title)
        for cells in block:
            print_line(cells)
        if result.note:
            print(f"   {result.note}")
