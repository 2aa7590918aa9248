"""Rows for the sources: MLLP against a bare listener, and the others against MLLP."""

import resource
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import documents
import messages
from checks import check
from figures import Figure, Round, Row
from hub import HTTP, MLLP, SOAP, TCP, listening, receive, time_senders
from messages import Message
from movers import Mover
from rig import Rig, on_cores
from targets import MEMORY

SENDERS = 32


def time_bare_listener(rig: Rig, sender_count: int, batch: list[Message], *store: Path) -> float:
    with subprocess.Popen([rig.build / "tests/bench/bare-listener", *store], stdout=subprocess.PIPE,
                          preexec_fn=on_cores(rig.free.client)) as listener:
        try:
            assert listener.stdout
            return time_senders(rig, int(listener.stdout.readline()), MLLP, sender_count, batch)
        finally:
            listener.terminate()


def many_senders(rig: Rig, mover: Mover) -> Round:
    batch = messages.reports(rig.scaled(50_000))
    bare_seconds = time_bare_listener(rig, SENDERS, batch)
    seconds, megabytes = receive(rig, mover, MLLP, SENDERS, batch)
    return {
        Figure("bare listener, messages/s"): len(batch) / bare_seconds,
        Figure("messages/s"): len(batch) / seconds,
        Figure("share of the bare listener", 2, at_least=0.5): bare_seconds / seconds,
        MEMORY._replace(under=40): megabytes,
    }


def one_sender(rig: Rig, mover: Mover) -> Round:
    batch = messages.reports(rig.scaled(2_000))
    store = rig.new_folder() / "stored"
    bare_seconds = time_bare_listener(rig, 1, batch, store)
    check(store.read_bytes() == b"".join(map(MLLP.request, batch)), "the bare listener lost some")
    seconds, _ = receive(rig, mover, MLLP, 1, batch)
    return {
        Figure("bare listener with fsync, ms a message", 3): bare_seconds / len(batch) * 1000,
        Figure("ms a message", 3): seconds / len(batch) * 1000,
        Figure("times the bare listener", 2, at_most=1.5): seconds / bare_seconds,
    }


def _say_one(sender: socket.socket, message: Message) -> None:
    sender.sendall(MLLP.request(message))
    answer = b""
    while not answer.endswith(MLLP.answer_end.encode()):
        part = sender.recv(4096)
        check(part != b"", "smm closed an idle sender's connection")
        answer += part
    check(MLLP.is_stored(message, answer), f"{message.control_id} got {answer!r}")


def idle_senders(rig: Rig, mover: Mover) -> Round:
    """Each sends before the count and after it, which shows that smm held them all."""
    count = rig.scaled(1_000)
    first, *batch = messages.reports(1 + 2 * count)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with listening(rig, mover, MLLP) as (hub, port), ExitStack() as stack:
        def new_sender(message: Message) -> socket.socket:
            sender = stack.enter_context(socket.create_connection(("127.0.0.1", port), 60))
            _say_one(sender, message)
            return sender

        new_sender(first)
        hub.collect([first])
        with_one = hub.running.usage()
        senders = [new_sender(message) for message in batch[:count]]
        hub.collect([first, *batch[:count]])
        with_all = hub.running.usage()
        for sender, message in zip(senders, batch[count:]):
            _say_one(sender, message)
        hub.collect_whole([first, *batch])
    return {
        Figure("threads with one sender"): with_one.threads,
        Figure("threads with all"): with_all.threads,
        Figure("times the threads with one", 2, at_most=1): with_all.threads / with_one.threads,
        Figure("RSS with all, MB", 1): with_all.megabytes,
    }


def sources(rig: Rig, mover: Mover) -> Round:
    measured: Round = {}
    for name, count, size in documents.SIZES:
        rates = {}
        for protocol in (MLLP, HTTP, SOAP, TCP):
            batch = documents.MAKERS[protocol.format](rig.scaled(count), size)
            seconds, megabytes = receive(rig, mover, protocol, SENDERS, batch)
            rates[protocol] = messages.megabytes(batch) / seconds
            title = f"{name}, {protocol.source}"
            if protocol is MLLP:
                measured[Figure(f"{title}, MB/s", 1)] = rates[MLLP]
            else:
                measured[Figure(f"{title} / MLLP", 2)] = rates[protocol] / rates[MLLP]
            measured[Figure(f"{title}, peak RSS, MB", 1)] = megabytes
    return measured


RECEIVING = {
    "many-senders": Row(f"{SENDERS} MLLP senders that each wait for their ACK, 50,000 messages, "
                        "into an inbox", many_senders, rounds=3),
    "one-sender": Row("One MLLP sender, 2,000 messages", one_sender, rounds=3),
    "idle-senders": Row("1,000 MLLP senders that have sent a message, and stay", idle_senders),
    "sources": Row(f"Each listener's bytes a second over MLLP's, {SENDERS} senders: 5,000 small "
                   "messages, and 32 large", sources),
}
