"""Each feature and each awkward folder, at a count and at ten times that count."""

import base64
import os
import random
import subprocess
from collections.abc import Callable
from typing import Any, NamedTuple

import messages
import samples
from checks import check
from dialects import DIALECTS
from figures import Figure, Round, Row
from harness.ports import free_port
from messages import File, Message
from movers import Mover
from rig import Rig, on_cores
from session import Site, new_site, send, serve

GROWTH = 1.3
FACILITIES = ["NORTH", "SOUTH"]


class Cost(NamedTuple):
    seconds_each: float
    megabytes: float


Measure = Callable[[Rig, int], Cost]


def tenfold(title: str, unit: str, count: int, measure: Measure,
            memory_may_grow: bool = False) -> Row:
    """A row that measures a tenth of `count`, then all of it. `title` has {} for the counts."""
    def run_round(rig: Rig, _: Mover) -> Round:
        tenth = rig.scaled(count // 10)
        small, large = measure(rig, tenth), measure(rig, 10 * tenth)
        return {
            Figure(f"µs per {unit}", 1): small.seconds_each * 1e6,
            Figure("  at ten times", 1): large.seconds_each * 1e6,
            Figure("  ratio of times", 2, at_most=GROWTH): large.seconds_each / small.seconds_each,
            Figure("peak RSS, MB", 1): small.megabytes,
            Figure("  at ten times, MB", 1): large.megabytes,
            Figure("  ratio of memory", 2, at_most=None if memory_may_grow else GROWTH):
                large.megabytes / small.megabytes,
        }

    return Row(title.format(f"{count // 10:,} and {count:,}"), run_round)


def plain_file(count: int) -> list[File]:
    return [messages.one_file(messages.reports(count))]


def small_files(count: int) -> list[File]:
    return messages.a_file_each(messages.reports(count))


def rewritten(count: int, rewrite: Callable[[bytes], bytes]) -> list[File]:
    return [messages.one_file([message._replace(text=rewrite(message.text))
                               for message in messages.reports(count)])]


def tiny_messages(count: int) -> list[File]:
    return rewritten(count, lambda text: text[:199] + b"\r")


def huge_messages(count: int) -> list[File]:
    document = base64.b64encode(random.Random(1).randbytes(3_750_000))
    attachment = b"OBX|9|ED|11369-6^History^LN||^AP^PDF^Base64^" + document + b"||||||F\r"
    return rewritten(count, lambda text: text + attachment)


def two_facilities(count: int) -> list[File]:
    def rewrite(text: bytes) -> bytes:
        patient, dose, *_ = text.split(b"ORC|")
        return patient + b"".join(b"ORC|" + dose.replace(b"^^^CLINIC", f"^^^{name}".encode())
                                  for name in FACILITIES)

    return rewritten(count, rewrite)


def utf_16(count: int) -> list[File]:
    return [file._replace(content=file.content.decode().encode("utf-16"))
            for file in plain_file(count)]


def whole_batch(batch: list[Message], name: str) -> File:
    """A file that needs no settling, though smm did not see it arrive."""
    file = messages.one_file(batch, name)
    return file._replace(content=b"FHS|^~\\&\r" + file.content + b"FTS|1\r")


def whole_batches(count: int) -> list[File]:
    return [whole_batch(file.messages, file.name) for file in small_files(count)]


def sending(make_files: Callable[[int], list[File]], **changes: Any) -> Measure:
    """Files dropped on a running smm, with these changes to the plain set-up."""
    def measure(rig: Rig, count: int) -> Cost:
        delivery, megabytes = send(rig, rig.smm, rig.apart, rig.plain._replace(**changes),
                                   make_files(count))
        return Cost(delivery.seconds / count, megabytes)

    return measure


def public_samples(rig: Rig, count: int) -> Cost:
    files = samples.repeated(count)
    with new_site(rig, rig.apart, rig.plain) as site, serve(site, rig.smm, rig.apart) as session:
        delivery = session.time(files)
        site.check_work(files, delivery.arrivals)
        return Cost(1 / delivery.rate, session.peak_megabytes())


def run_once(site: Site, count: int, expected_status: int = os.EX_OK) -> Cost:
    """The whole run, from start to exit, shared among `count` things."""
    rig = site.rig
    rig.flush_disk()
    run = subprocess.run(
        [rig.build / "tests/bench/stopwatch", *rig.smm.command, "--once", site.root],
        capture_output=True, text=True, preexec_fn=on_cores(rig.apart.client))
    check(run.returncode == expected_status,
          f"smm run --once exited with {run.returncode}: {run.stderr[-500:]}")
    seconds, kibibytes = run.stdout.split()
    return Cost(float(seconds) / count, int(kibibytes) * 1024 / 1e6)


def put_waiting(site: Site, files: list[File]) -> None:
    for connection, share in site.share_out(files).items():
        for file in share:
            (connection.request / file.name).write_bytes(file.content)


def send_once(site: Site, files: list[File], count: int) -> Cost:
    cost = run_once(site, count)
    site.check_work(files, site.registry.take_arrivals())
    check(not any(os.listdir(connection.request) for connection in site.connections),
          "request/ is not empty")
    return cost


def once_on_empty_tree(rig: Rig, _: Mover) -> Round:
    with new_site(rig, rig.apart, rig.plain) as site:
        cost = send_once(site, [], 1)
    return {Figure("ms", 1): cost.seconds_each * 1000, Figure("peak RSS, MB", 1): cost.megabytes}


def once_on_connections(files_each: int) -> Measure:
    def measure(rig: Rig, count: int) -> Cost:
        files = whole_batches(files_each * count)
        with new_site(rig, rig.apart, rig.plain, count) as site:
            put_waiting(site, files)
            return send_once(site, files, count)

    return measure


def restart(make_files: Callable[[int], list[File]]) -> Measure:
    """The first run finds the registry down. The second is timed, until all is sent."""
    def measure(rig: Rig, count: int) -> Cost:
        files = make_files(count)
        with new_site(rig, rig.apart, rig.plain) as site:
            connection, = site.connections
            connection.configure(f"{rig.plain.dialect.scheme}://127.0.0.1:{free_port()}")
            put_waiting(site, files)
            run_once(site, count, os.EX_TEMPFAIL)
            connection.configure(site.registry.url)
            return send_once(site, files, count)

    return measure


def put_earlier_files(site: Site, names: list[str], *kinds: str) -> None:
    for kind in kinds:
        folder = site.connections[0].folder / kind
        folder.mkdir()
        for name in names:
            (folder / name).touch()


def full_backup(rig: Rig, count: int) -> Cost:
    with new_site(rig, rig.apart, rig.plain) as site:
        put_earlier_files(site, [f"old{number}.hl7" for number in range(count)], "backup")
        with serve(site, rig.smm, rig.apart) as session:
            return Cost(1 / session.deliver(small_files(1_000)).rate, session.peak_megabytes())


def same_name(rig: Rig, count: int) -> Cost:
    """The mean of 100 drops, so that it holds the first, for which smm can remember nothing."""
    files = [messages.one_file([message], "a.hl7") for message in messages.reports(100)]
    with new_site(rig, rig.apart, rig.plain) as site:
        put_earlier_files(site, ["a.hl7", *(f"a({number}).hl7" for number in range(2, count + 1))],
                          "backup", "sent", "response")
        with serve(site, rig.smm, rig.apart) as session:
            deliveries = [session.time([file]) for file in files]
            megabytes = session.peak_megabytes()
        site.check_work([file._replace(name=f"a({number}).hl7")
                         for number, file in enumerate(files, count + 1)],
                        [arrival for delivery in deliveries for arrival in delivery.arrivals])
    return Cost(sum(delivery.seconds for delivery in deliveries) / len(files), megabytes)


def cluttered_root(rig: Rig, count: int) -> Cost:
    """Half of the files are in the root itself, and half in folders of 100."""
    files = whole_batches(1)
    with new_site(rig, rig.apart, rig.plain) as site:
        for number in range(count):
            folder = site.root / f"papers{number // 200}" if number % 2 else site.root
            folder.mkdir(exist_ok=True)
            (folder / f"{number}.txt").touch()
        put_waiting(site, files)
        return send_once(site, files, count)


def one_file_row(title: str, make_files: Callable[[int], list[File]] = plain_file,
                 **changes: Any) -> Row:
    return tenfold(title + "; one file of {}", "message", 20_000, sending(make_files, **changes))


WIDTH = {
    "plain": one_file_row("Plain messages"),
    "post": one_file_row("POST", dialect=DIALECTS["POST"]),
    "mllp": one_file_row("MLLP", dialect=DIALECTS["MLLP"]),
    "base64": one_file_row("MA SOAP, in base64", dialect=DIALECTS["MA SOAP"]),
    "mutual-tls": one_file_row("Mutual TLS", mutual_tls=True),
    "tiny": one_file_row("Messages of 200 bytes", tiny_messages),
    "huge": tenfold("Messages of 5 MB; one file of {}", "message", 40, sending(huge_messages)),
    "utf-16": one_file_row("UTF-16", utf_16),
    "rejected": one_file_row("Every message rejected", verdict="AR"),
    "rxa-filter": one_file_row("The RXA filter, each message split in two", two_facilities,
                               facilities=FACILITIES),
    "samples": tenfold("The public sample files, {} times each", "message", 100, public_samples),
    "many-files": tenfold("{} files of one message", "file", 5_000, sending(small_files)),
    "once-empty": Row("--once on one connection with nothing to send", once_on_empty_tree),
    "once-idle": tenfold("--once on {} connections with nothing to send", "connection", 1_000,
                         once_on_connections(0), memory_may_grow=True),
    "once-busy": tenfold("--once on {} connections with a file each", "connection", 1_000,
                         once_on_connections(1), memory_may_grow=True),
    "full-backup": tenfold("1,000 files, with {} already in backup/", "file", 100_000, full_backup),
    "same-name": tenfold("A file whose name was used {} times", "file", 10_000, same_name),
    "cluttered-root": tenfold("--once on a root with {} unrelated files", "unrelated file", 100_000,
                              cluttered_root),
    "restart": tenfold("A restart with {} messages waiting in one file", "message", 100_000,
                       restart(lambda count: [whole_batch(messages.reports(count), "batch.hl7")])),
    "restart-files": tenfold("A restart with {} files waiting", "file", 100_000,
                             restart(whole_batches)),
}
