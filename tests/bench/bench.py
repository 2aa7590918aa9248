"""Times smm against the bare wire: a minimal libcurl loop posting to the same registry.

The two take turns for several rounds, and each figure is the median of its rounds. A missed target
is reported, not an error; a lost message is.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import messages
from rig import Connection, Failure, Rig, check


class Figure(NamedTuple):
    """Something that a row measures in each round."""

    name: str
    decimals: int = 0
    at_least: float | None = None
    under: float | None = None

    def verdict(self, value: float) -> str:
        if self.at_least is not None:
            target, met = f"at least {self.at_least}", value >= self.at_least
        elif self.under is not None:
            target, met = f"under {self.under}", value < self.under
        else:
            return ""
        return f"{target}: {'met' if met else 'MISSED'}"


class Row(NamedTuple):
    title: str
    run_round: Callable[[Rig], dict[Figure, float]]


def one_file(rig: Rig) -> dict[Figure, float]:
    batch = messages.reports(20_000)
    with rig.registry() as registry, rig.root() as root:
        bare_rate = rig.bare_rate(registry, messages.typical_request(batch), len(batch))

        connection = Connection(root / "clinic", registry)
        staged = root / "batch.hl7"
        staged.write_bytes(b"".join(message.text for message in batch))
        dropped = connection.folder / "request" / staged.name
        with rig.mover(root) as smm:
            smm.wait_until(connection.is_idle, "it was ready")
            rig.flush_disk()
            start = time.perf_counter()
            staged.rename(dropped)
            smm.wait_until(lambda: not dropped.exists(), "the file was gone")
            rate = len(batch) / (time.perf_counter() - start)
            memory = smm.peak_megabytes()

        check(registry.take_control_ids() == [message.control_id for message in batch],
              "the registry did not get each message once and in order")
        connection.check_outputs(dropped.name, batch)
    return {
        Figure("bare wire, messages/s"): bare_rate,
        Figure("smm, messages/s"): rate,
        Figure("smm / bare wire", decimals=2, at_least=0.6): rate / bare_rate,
        Figure("peak RSS, MB", decimals=1, under=30): memory,
    }


ROWS = {
    "one-file": Row("One file of 20,000 messages, one lane, instant registry, drop to file gone",
                    one_file),
}


def report(rig: Rig, row: Row, round_count: int) -> None:
    print(f"\n{row.title}", flush=True)
    rounds = [row.run_round(rig) for _ in range(round_count)]
    print(f"  {'':24}{'median':>8}{'lowest':>9}{'highest':>9}   target")
    for figure in rounds[0]:
        values = [measured[figure] for measured in rounds]
        median = statistics.median(values)
        columns = "".join(f"{value:9,.{figure.decimals}f}"
                          for value in (median, min(values), max(values)))
        print(f"  {figure.name:23}{columns}   {figure.verdict(median)}".rstrip())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True,
                        help="the build folder, which also holds the spool")
    parser.add_argument("--row", action="append", choices=list(ROWS),
                        help="run only this row; may be repeated")
    parser.add_argument("--rounds", type=int, default=5, help="rounds for each row (default: 5)")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    with tempfile.TemporaryDirectory(prefix="bench-", dir=build) as scratch:
        rig = Rig(build, Path(scratch))
        print(f"Cores: {os.cpu_count()}. Load: {os.getloadavg()[0]:.1f}. "
              f"Spool: {rig.file_system}. One fsync: {rig.fsync_seconds() * 1000:.2f} ms. "
              f"Rounds: {arguments.rounds}.")
        for name in arguments.row or ROWS:
            report(rig, ROWS[name], arguments.rounds)


if __name__ == "__main__":
    try:
        main()
    except (Failure, OSError, subprocess.CalledProcessError) as failure:
        sys.exit(f"bench: {failure}")
