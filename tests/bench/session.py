"""A running mover with its folders and its registry: drops files, times them, checks the work."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import messages
from checks import check
from connection import Connection, Setup
from messages import File
from movers import Mover, Running
from rig import Arrival, Placement, Registry, Rig, on_cores

PEER_FILE_AGE_SECONDS = 3600
PEER_TIMING = """\
The peer runs one round, after a file that shows it has started. Its files are dated an hour back,
to pass its settle time. Its rates are timed from its first message's arrival, which leaves out its
wait to notice a file and its preparing; its other times, like all of smm's, are from the rename.
Its memory is that of its whole process group. Only what reaches the registry is checked."""


class Delivery(NamedTuple):
    seconds: float  # from the first rename until all files were gone
    first_seconds: float  # from the first rename until the first arrival
    rate: float  # messages a second
    arrivals: list[Arrival]
    in_order: bool


class Site:
    """A root with connections that all send to one registry."""

    def __init__(self, rig: Rig, registry: Registry, setup: Setup, connection_count: int) -> None:
        self.rig = rig
        self.registry = registry
        self.setup = setup
        self.root = rig.new_folder()
        self.connections = [
            Connection(self.root / f"clinic{number}", setup, registry.url, rig.scratch)
            for number in range(connection_count)]

    def share_out(self, files: list[File]) -> dict[Connection, list[File]]:
        return {connection: files[number::len(self.connections)]
                for number, connection in enumerate(self.connections)}

    def expected_ids(self, files: list[File]) -> list[str]:
        return self.setup.as_sent(messages.control_ids(files))

    def check_work(self, files: list[File], arrivals: list[Arrival]) -> None:
        got, expected = [arrival.control_id for arrival in arrivals], self.expected_ids(files)
        check(sorted(got) == sorted(expected), "the registry did not get each message once")
        if self.setup.concurrency == 1 and len(self.connections) == 1:
            check(got == expected, "the registry did not get the messages in order")
        for connection, share in self.share_out(files).items():
            for file in share:
                connection.check_outputs(file)


class Session:
    def __init__(self, site: Site, running: Running) -> None:
        self.site = site
        self.running = running
        self.is_peer = running.mover.is_peer
        self.staging = site.rig.new_folder()

    def _shows(self, connection: Connection, marker: str) -> bool:
        self._check_no_problem(connection)
        return connection.shows(marker)

    def _check_no_problem(self, connection: Connection) -> None:
        if not self.is_peer and any(map(connection.shows,
                                        ["smm-has-problem", "smm-has-setup-problem"])):
            log = (connection.folder / "smm.log.txt").read_text()
            check(False, f"smm has a problem; its log ends:\n{log[-500:]}")

    def wait_until_ready(self) -> None:
        """A peer has no marker to show, so it sends a file instead."""
        if self.is_peer:
            self.deliver([messages.one_file(messages.reports(1), "started.hl7")])
            return
        for connection in self.site.connections:
            self.running.wait_until(lambda: self._shows(connection, "smm-is-waiting"),
                                    "it was ready")

    def _stage(self, shares: dict[Connection, list[File]]) -> list[tuple[Path, Path]]:
        moves = []
        for connection, share in shares.items():
            for file in share:
                staged = self.staging / file.name
                staged.write_bytes(file.content)
                if self.is_peer:
                    os.utime(staged, (time.time() - PEER_FILE_AGE_SECONDS,) * 2)
                moves.append((staged, connection.request / file.name))
        self.site.rig.flush_disk()
        return moves

    def _wait_until_gone(self, connection: Connection, files: list[File]) -> None:
        def is_gone() -> bool:
            self._check_no_problem(connection)
            return connection.is_done_with(files)

        self.running.wait_until(is_gone, "the files were gone")

    def _arrivals_of_peer(self, expected: set[str]) -> list[Arrival]:
        """A peer may take a file away before it has sent it."""
        arrivals: list[Arrival] = []

        def all_are_in() -> bool:
            new = self.site.registry.take_arrivals()
            arrivals.extend(new)
            expected.difference_update(arrival.control_id for arrival in new)
            return not expected

        self.running.wait_until(all_are_in, "every message had arrived")
        return arrivals

    def drop(self, files: list[File]) -> float:
        """Renames the files into request/. Gives the time of the first rename."""
        moves = self._stage(self.site.share_out(files))
        dropped = time.monotonic()
        for staged, request in moves:
            os.rename(staged, request)
        return dropped

    def wait_until_gone(self, files: list[File]) -> float:
        for connection, share in self.site.share_out(files).items():
            self._wait_until_gone(connection, share)
        return time.monotonic()

    def drop_and_wait(self, files: list[File]) -> tuple[float, float]:
        return self.drop(files), self.wait_until_gone(files)

    def time(self, files: list[File]) -> Delivery:
        expected = self.site.expected_ids(files)
        dropped, gone = self.drop_and_wait(files)
        arrivals = (self._arrivals_of_peer(set(expected)) if self.is_peer
                    else self.site.registry.take_arrivals())
        check(bool(arrivals), "nothing reached the registry")
        first, end = arrivals[0].time, max(gone, arrivals[-1].time)
        rate = len(expected) / (end - (first if self.is_peer else dropped))
        in_order = [arrival.control_id for arrival in arrivals] == expected
        return Delivery(end - dropped, first - dropped, rate, arrivals, in_order)

    def deliver(self, files: list[File]) -> Delivery:
        """Times the files, and checks that the work was whole."""
        delivery = self.time(files)
        if not self.is_peer:
            self.site.check_work(files, delivery.arrivals)
            for connection, share in self.site.share_out(files).items():
                for file in share:
                    connection.check_text_sent(file)
        return delivery

    def peak_megabytes(self) -> float:
        return self.running.usage().peak_megabytes


@contextmanager
def new_site(rig: Rig, placement: Placement, setup: Setup,
             connection_count: int = 1) -> Iterator[Site]:
    with rig.registry(placement, setup) as registry:
        yield Site(rig, registry, setup, connection_count)


@contextmanager
def serve(site: Site, mover: Mover, placement: Placement) -> Iterator[Session]:
    with closing(Running(mover, site.root, on_cores(placement.client))) as running:
        session = Session(site, running)
        session.wait_until_ready()
        yield session


def send(rig: Rig, mover: Mover, placement: Placement, setup: Setup,
         files: list[File]) -> tuple[Delivery, float]:
    """One delivery by a new mover, and the mover's peak RSS in MB."""
    with new_site(rig, placement, setup) as site, serve(site, mover, placement) as session:
        return session.deliver(files), session.peak_megabytes()
