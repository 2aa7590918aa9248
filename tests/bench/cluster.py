"""Rows for AMQP: publishing against a bare loop, more workers, and what a message costs."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path

import messages
from checks import Skipped, check
from connection import Setup
from documents import ID
from figures import Figure, Round, Row
from harness import broker as rabbitmq
from harness.broker import Broker
from messages import Message
from movers import Mover, usage_of_group
from rig import Arrival, Registry, Rig
from session import Session, Site, serve

PARTITIONS = 16
PUBLISHER = "tests/bench/bare-publisher"


def _parts(queue: str) -> list[str]:
    return [f"{queue}.{number}" for number in range(PARTITIONS)]


class Cluster:
    """A broker, and origins and workers that are each a process. All share the cores."""

    def __init__(self, rig: Rig, mover: Mover, broker: Broker, stack: ExitStack) -> None:
        self.rig, self.mover, self.broker, self.stack = rig, mover, broker, stack

    def registry(self, setup: Setup) -> Registry:
        return self.stack.enter_context(self.rig.registry(self.rig.free, setup))

    def _serve(self, site: Site, mode: str, lines: list[str]) -> Session:
        with open(site.connections[0].folder / "smm.config.txt", mode) as config:
            os.fchmod(config.fileno(), 0o640)
            config.writelines(f"{line}\n" for line in lines)
        return self.stack.enter_context(serve(site, self.mover, self.rig.free))

    def origin(self, queue: str, registry: Registry, *keys: str) -> Session:
        """Like one with several lanes, it keeps only each patient's order."""
        site = Site(self.rig, registry, self.rig.plain._replace(concurrency=PARTITIONS), 1)
        return self._serve(site, "w", ["Label: origin", "Type: AMQP", f"URL: {self.broker.url}",
                                       f"Queue: {queue}", *keys])

    def worker(self, queue: str, registry: Registry, concurrency: int = 1) -> Session:
        site = Site(self.rig, registry, self.rig.plain._replace(concurrency=concurrency), 1)
        return self._serve(site, "a", ["Source: AMQP", f"Source URL: {self.broker.url}",
                                       f"Source Queue: {queue}"])

    def publisher(self, queue: str) -> Session:
        """An origin with `Reply: none`, which has made its queues and left them empty."""
        origin = self.origin(queue, self.registry(self.rig.plain), "Reply: none")
        first = messages.reports(1)
        origin.drop_and_wait([messages.one_file(first, "first.hl7")])
        self.drain(queue, first)
        return origin

    def drain(self, queue: str, batch: list[Message]) -> dict[str, str]:
        """Checks that the queue holds just the batch. Gives the part of each control id."""
        taken = []
        with closing(self.broker.connect()) as connection:
            channel = connection.channel()
            for part in _parts(queue):
                depth = channel.queue_declare(part, passive=True).method.message_count
                channel.basic_qos(prefetch_count=500)
                for method, _, body in islice(channel.consume(part), depth):
                    channel.basic_ack(method.delivery_tag)
                    taken.append((body, part))
                channel.cancel()
        check(sorted(body for body, _ in taken) == sorted(message.text for message in batch),
              "the broker did not get each message once, and whole")
        return {ID.findall(body)[0].decode(): part for body, part in taken}

    def broker_cpu_seconds(self) -> float:
        return sum(usage_of_group(node.process.pid).cpu_seconds for node in self.broker.nodes)


@contextmanager
def _new_cluster(rig: Rig, mover: Mover, nodes: int = 1) -> Iterator[Cluster]:
    if not rabbitmq.IS_INSTALLED or not (rig.build / PUBLISHER).exists():
        raise Skipped("needs rabbitmq-server, python3-pika and a build with rabbitmq-c")
    with (Broker(nodes, schedulers=len(rig.free.client), within=rig.scratch) as broker,
          ExitStack() as stack):
        yield Cluster(rig, mover, broker, stack)


def _check_order(batch: list[Message], arrivals: list[Arrival]) -> None:
    patients = {message.control_id: message.patient for message in batch}
    got = [arrival.control_id for arrival in sorted(arrivals, key=lambda arrival: arrival.time)]
    check(sorted(got, key=patients.__getitem__) == sorted(patients, key=patients.__getitem__),
          "a patient's messages arrived out of order")


def _warm_up(origin: Session) -> None:
    origin.deliver([messages.one_file(messages.reports(100), "first.hl7")])


def publishing(rig: Rig, mover: Mover) -> Round:
    """In the order bare, smm, smm, bare, since a broker speeds up as it runs."""
    batch = messages.reports(rig.scaled(10_000))
    with _new_cluster(rig, mover) as cluster:
        origin = cluster.publisher("timed")

        def bare() -> float:
            rig.flush_disk()
            return float(subprocess.check_output(
                [rig.build / PUBLISHER, cluster.broker.url, *_parts("timed")],
                input=b"".join(message.text + b"\0" for message in batch)))

        def smm() -> float:
            dropped, gone = origin.drop_and_wait(
                [messages.one_file(batch, f"{time.monotonic_ns()}.hl7")])
            return gone - dropped

        seconds = {bare: 0.0, smm: 0.0}
        for publish in (bare, smm, smm, bare):
            seconds[publish] += publish()
            cluster.drain("timed", batch)
    return {
        Figure("bare loop, messages/s"): 2 * len(batch) / seconds[bare],
        Figure("messages/s"): 2 * len(batch) / seconds[smm],
        Figure("share of the bare loop", 2, at_least=0.8): seconds[bare] / seconds[smm],
    }


def workers(rig: Rig, mover: Mover) -> Round:
    rates = {}
    with _new_cluster(rig, mover) as cluster:
        registry = cluster.registry(rig.plain._replace(delay_milliseconds=50))
        origin = cluster.origin("registry", registry)
        for count in range(1, 5):
            cluster.worker("registry", registry)
            if count == 1:
                _warm_up(origin)
            if count in (1, 4):
                batch = messages.two_reports_each(rig.scaled(300 * count))
                delivery = origin.deliver([messages.one_file(batch, f"{count}.hl7")])
                _check_order(batch, delivery.arrivals)
                rates[count] = delivery.rate
    return {
        Figure("one worker, messages/s", 1): rates[1],
        Figure("four workers, messages/s", 1): rates[4],
        Figure("four over one", 2, at_least=3.5): rates[4] / rates[1],
    }


def joining(rig: Rig, mover: Mover) -> Round:
    """The count is not scaled, as the backlog must outlast the target."""
    batch = messages.two_reports_each(700)
    file = messages.one_file(batch)
    slow = rig.plain._replace(delay_milliseconds=50)
    with _new_cluster(rig, mover) as cluster:
        cluster.publisher("trial").drop_and_wait([file])
        part_of = cluster.drain("trial", batch)
        registry, its_own = cluster.registry(slow), cluster.registry(slow)
        origin = cluster.origin("registry", registry)
        for _ in range(3):
            cluster.worker("registry", registry)
        _warm_up(origin)
        origin.drop([file])
        arrivals: list[Arrival] = []

        def is_under_way() -> bool:
            arrivals.extend(registry.take_arrivals())
            return len(arrivals) >= 150

        origin.running.wait_until(is_under_way, "the workers were busy")
        started = time.monotonic()
        cluster.worker("registry", its_own)
        origin.wait_until_gone([file])
        added = its_own.take_arrivals()
        arrivals += registry.take_arrivals() + added
        origin.site.check_work([file], arrivals)
    _check_order(batch, arrivals)
    firsts = sorted({part_of[each.control_id]: each.time for each in reversed(added)}.values())
    check(len(firsts) >= PARTITIONS // 4, "the added worker never had its share")
    return {
        Figure("to its first message, s", 1): firsts[0] - started,
        Figure("to its whole share, s", 1, at_most=10): firsts[PARTITIONS // 4 - 1] - started,
    }


def _bytes_in(folder: Path) -> int:
    """Files may go while du looks, which makes it fail but still count the rest."""
    return int(subprocess.run(["du", "-s", "-B1", folder], capture_output=True).stdout.split()[0])


def _bytes_written(pid: int) -> int:
    lines = Path(f"/proc/{pid}/io").read_text().splitlines()
    return int(dict(line.split(": ") for line in lines)["write_bytes"])


def costs(rig: Rig, mover: Mover) -> Round:
    batch = messages.reports(rig.scaled(40_000))
    files = [messages.one_file(batch)]
    with _new_cluster(rig, mover, nodes=3) as cluster:
        registry = cluster.registry(rig.plain)
        sides = {"origin": cluster.origin("registry", registry),
                 "worker": cluster.worker("registry", registry, concurrency=16)}
        node = cluster.broker.nodes[0]
        _warm_up(sides["origin"])

        def meters() -> Round:
            read = {Figure("three nodes, CPU µs"): cluster.broker_cpu_seconds() * 1e6,
                    Figure("one node, bytes written"): _bytes_written(node.process.pid)}
            for name, side in sides.items():
                read[Figure(f"{name}, CPU µs")] = side.running.usage().cpu_seconds * 1e6
                read[Figure(f"{name}, bytes written")] = _bytes_written(side.running.process.pid)
                read[Figure(f"{name}, bytes kept")] = _bytes_in(side.site.root)
            return read

        before = meters()
        rate = sides["origin"].deliver(files).rate
        used = {figure: value - before[figure] for figure, value in meters().items()}
    # A new broker frees nothing meanwhile.
    with _new_cluster(rig, mover) as cluster:
        origin, folder = cluster.publisher("waiting"), cluster.broker.nodes[0].folder
        empty = _bytes_in(folder)
        origin.drop_and_wait(files)
        used[Figure("one node, bytes kept while it waits")] = _bytes_in(folder) - empty
        cluster.drain("waiting", batch)
    return {Figure("messages/s, all on this machine"): rate,
            **{figure: value / len(batch) for figure, value in used.items()}}


CLUSTER = {
    "publish": Row("10,000 messages published to 16 quorum queues with confirms, drop to file gone",
                   publishing, rounds=3),
    "workers": Row("Through a broker to a registry that takes 50 ms, 600 messages a worker",
                   workers),
    "joining": Row("A fourth worker is started during a backlog", joining),
    "costs": Row("The cost of each of 40,000 messages through three nodes, and its outcome home",
                 costs),
}
