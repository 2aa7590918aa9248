"""Times smm against the bare wire (a minimal libcurl loop posting to the same registry), and its
features against plain SOAP.

What is compared takes turns for several rounds, and each figure is the median of its rounds. A
missed target is reported, not an error; a lost message is.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from rig import Failure, Rig
from rows import ROWS, Row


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
