"""Times smm against its targets, and its features against plain SOAP. The bare wire is a minimal
libcurl loop that posts to the same registry.

What is compared takes turns, and each figure is the median of its rounds. A missed target is
reported, not an error; a lost message is. Progress goes to standard error.
"""

import argparse
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import messages
from checks import Failure, Skipped
from cluster import CLUSTER
from dialects import DIALECTS
from features import FEATURES
from figures import Result, Round, print_table
from link import LINK
from mail import MAIL
from movers import Mover
from onlookers import ONLOOKERS
from receiving import RECEIVING
from rig import Rig
from routing import ROUTING
from session import PEER_TIMING
from tables import TABLES
from targets import TARGETS
from width import WIDTH

USUAL = TARGETS | FEATURES | ONLOOKERS | RECEIVING | MAIL | ROUTING | LINK | TABLES | CLUSTER
ROWS = USUAL | WIDTH
FAILURES = (Failure, OSError, subprocess.CalledProcessError)


def run_round(rig: Rig, name: str, mover: Mover) -> Round:
    print(f"{name}, {mover.name}: ", end="", file=sys.stderr, flush=True)
    start = time.monotonic()
    try:
        measured = ROWS[name].run_round(rig, mover)
    except (Skipped, *FAILURES) as failure:
        print(failure, file=sys.stderr)
        raise
    summary = "; ".join(f"{figure.name.strip()} {figure.text(measured[figure])}"
                        for figure in list(measured)[:6])
    print(f"{summary} ({time.monotonic() - start:.0f} s)", file=sys.stderr)
    return measured


def run_row(rig: Rig, name: str, round_count: int | None, peer: Mover | None) -> Result:
    """One row's failure does not cost the figures of the others."""
    row = ROWS[name]
    try:
        rounds = [run_round(rig, name, rig.smm) for _ in range(round_count or row.rounds)]
    except Skipped as reason:
        return Result(row.title, [], {}, f"SKIPPED: {reason}")
    except FAILURES as failure:
        return Result(row.title, [], {}, f"FAILED: {failure}", failed=True)
    try:
        return Result(row.title, rounds,
                      run_round(rig, name, peer) if peer and name in TARGETS else {})
    except FAILURES as failure:
        return Result(row.title, rounds, {}, f"The peer failed: {failure}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog=PEER_TIMING)
    parser.add_argument("--build", type=Path, required=True,
                        help="the build folder, which also holds the spool")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--width", action="store_true",
                        help="instead, time each feature and awkward folder at a count and at ten "
                             "times that count")
    choice.add_argument("--row", action="append", choices=list(ROWS), metavar="ROW",
                        help="run only this row; may be repeated: %(choices)s")
    parser.add_argument("--rounds", type=int, help="rounds for each row (default: 1 to 5, by row)")
    parser.add_argument("--scale", type=float, default=1,
                        help="multiply every count and the idle time by this, for a quick trial")
    parser.add_argument("--seed", type=int, default=0,
                        help="make up other messages and documents than the usual ones")
    parser.add_argument("--peer", metavar="COMMAND",
                        help="also time this mover on the six target rows; it gets the root folder "
                             "as its last argument, and runs until SIGTERM")
    parser.add_argument("--type", choices=list(DIALECTS), default="SOAP", metavar="TYPE",
                        help="the Type for smm and the peer (default: SOAP, which the bare wire "
                             "always speaks): %(choices)s")
    arguments = parser.parse_args()
    if arguments.scale <= 0 or (arguments.rounds is not None and arguments.rounds < 1):
        parser.error("--rounds and --scale must be above 0")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    # A mover has its own process group, so it stops only if we unwind.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit("bench: stopped"))
    messages.SEED = arguments.seed
    build = arguments.build.resolve()
    peer = Mover("the peer", shlex.split(arguments.peer), is_peer=True) if arguments.peer else None
    names = arguments.row or (WIDTH if arguments.width else USUAL)
    load = os.getloadavg()[0]
    with tempfile.TemporaryDirectory(prefix="bench-", dir=build) as scratch:
        rig = Rig(build, Path(scratch), DIALECTS[arguments.type], arguments.scale)
        results = [run_row(rig, name, arguments.rounds, peer) for name in names]
        print(f"\nCores: {len(rig.free.client)}. Load at the start: {load:.1f}. "
              f"Spool: {rig.file_system}. One fsync: {rig.fsync_seconds * 1000:.2f} ms. "
              f"Type: {arguments.type}.")
        if rig.scale != 1:
            print(f"A trial: every count is {rig.scale:g} times the one stated.")
        if peer:
            print(PEER_TIMING)
        print_table(results)
        sys.stdout.flush()
        print("Cleaning up.", file=sys.stderr)
    return 1 if any(result.failed for result in results) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except FAILURES as failure:
        sys.exit(f"bench: {failure}")
