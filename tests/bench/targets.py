"""The six rows of smm's speed and scale targets."""

import random
import statistics
import time

import messages
from checks import check
from figures import Figure, Round, Row
from messages import Message
from movers import Mover
from rig import Arrival, Placement, Rig
from session import new_site, send, serve

# Long enough to hold what smm does once a minute.
IDLE_SECONDS = 60
REST_SECONDS = 5


def against_bare_wire(rig: Rig, mover: Mover, placement: Placement, files: list[messages.File],
                      share: Figure, memory: Figure) -> Round:
    batch = messages.reports(rig.scaled(20_000))
    bare_rate = rig.bare_rate(messages.typical_request(batch), len(batch), placement)
    delivery, megabytes = send(rig, mover, placement, rig.plain, files)
    return {
        Figure("bare wire, messages/s"): bare_rate,
        Figure("messages/s"): delivery.rate,
        share: delivery.rate / bare_rate,
        memory: megabytes,
    }


SHARE = Figure("share of the bare wire", 2)
MEMORY = Figure("peak RSS, MB", 1)


def one_file(rig: Rig, mover: Mover) -> Round:
    files = [messages.one_file(messages.reports(rig.scaled(20_000)))]
    return against_bare_wire(rig, mover, rig.apart, files,
                             SHARE._replace(java="0.12", at_least=0.85),
                             MEMORY._replace(java="540", under=30))


def small_files(rig: Rig, mover: Mover) -> Round:
    files = messages.a_file_each(messages.reports(rig.scaled(5_000)))
    return against_bare_wire(rig, mover, rig.apart, files,
                             SHARE._replace(java="0.04", at_least=0.25), MEMORY)


def latency(rig: Rig, mover: Mover) -> Round:
    warm_up, *files = messages.a_file_each(messages.reports(1 + rig.scaled(41)))
    chance = random.Random(1)
    with new_site(rig, rig.free, rig.plain) as site, serve(site, mover, rig.free) as session:
        longest = session.deliver([warm_up]).first_seconds
        times = []
        for file in files:
            # Lets the mover come to rest, and keeps out of step with one that polls.
            time.sleep(0.1 + chance.uniform(0, longest))
            times.append(session.deliver([file]).first_seconds)
            longest = max(longest, times[-1])
    target = max(5, round(rig.fsync_seconds * 1000 + 2, 2))
    return {
        Figure("median, ms", 2, java="3,600", at_most=target): statistics.median(times) * 1000,
        Figure("longest, ms", 2): max(times) * 1000,
    }


def keeps_patients_in_order(batch: list[Message], arrivals: list[Arrival], delay: float) -> bool:
    """Whether each message arrived only after the answer to its patient's last."""
    arrived = dict(arrivals)
    answered: dict[int, float] = {}
    for message in batch:
        if arrived[message.control_id] < answered.get(message.patient, 0):
            return False
        answered[message.patient] = arrived[message.control_id] + delay
    return True


def slow_registry(rig: Rig, mover: Mover) -> Round:
    setup = rig.plain._replace(delay_milliseconds=50, concurrency=64)
    delay = setup.delay_milliseconds / 1000
    batch = messages.two_reports_each(rig.scaled(4_000))
    delivery, megabytes = send(rig, mover, rig.free, setup, [messages.one_file(batch)])
    in_order = keeps_patients_in_order(batch, delivery.arrivals, delay)
    check(in_order or mover.is_peer, "a patient's messages overlapped or changed places")
    return {
        Figure("messages/s", java="18"): delivery.rate,
        Figure("share of the limit of 1,280/s", 2, java="0.01", at_least=0.9):
            delivery.rate * delay / setup.concurrency,
        Figure("each patient in order"): in_order,
        MEMORY: megabytes,
    }


def idle(rig: Rig, mover: Mover) -> Round:
    files = messages.a_file_each(messages.reports(rig.scaled(1_000)))
    with (new_site(rig, rig.free, rig.plain, len(files)) as site,
          serve(site, mover, rig.free) as session):
        session.deliver(files)
        time.sleep(REST_SECONDS)
        start = time.monotonic()
        samples = [session.running.usage()]
        for _ in range(rig.scaled(IDLE_SECONDS)):
            time.sleep(1)
            samples.append(session.running.usage())
        cpu = (samples[-1].cpu_seconds - samples[0].cpu_seconds) / (time.monotonic() - start)
    return {
        Figure("highest RSS while idle, MB", 1, java="844", at_most=30):
            max(sample.megabytes for sample in samples),
        Figure("CPU, % of a core", 2, java="18", at_most=0.5): cpu * 100,
        Figure("most threads while idle", java="2,021", under=10):
            max(sample.threads for sample in samples),
        MEMORY._replace(name="peak RSS while sending, MB"): samples[-1].peak_megabytes,
    }


def large_file(rig: Rig, mover: Mover) -> Round:
    files = [messages.one_file(messages.reports(rig.scaled(150_000)))]
    delivery, megabytes = send(rig, mover, rig.free, rig.plain, files)
    return {
        Figure("messages/s"): delivery.rate,
        MEMORY._replace(java="932", under=30): megabytes,
        Figure("in order", java="no"): delivery.in_order,
        Figure("first message, share of the time", 3, at_most=0.1):
            delivery.first_seconds / delivery.seconds,
    }


TARGETS = {
    "one-file": Row("One file of 20,000 messages, one lane, instant registry, drop to file gone",
                    one_file, rounds=5),
    "small-files": Row("5,000 files of one message, first rename to last file gone",
                       small_files, rounds=3),
    "latency": Row("A file renamed into request/, to its message arriving, on a warm connection",
                   latency),
    "slow-registry": Row("A registry that takes 50 ms; Concurrency: 64; 8,000 messages for 4,000 "
                         "patients", slow_registry),
    "idle": Row(f"1,000 connections that have each sent a file, then idle for {IDLE_SECONDS} s",
                idle),
    "large-file": Row("One file of 150,000 messages", large_file),
}
