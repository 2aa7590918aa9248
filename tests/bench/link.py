"""A row for the link over a satellite's line, against one-lane SOAP over the same line."""

from contextlib import closing
from urllib.parse import urlsplit

import messages
from connection import Connection, Setup
from dialects import SOAP
from figures import Figure, Round, Row
from harness.bad_line import BadLine
from harness.ports import free_port, is_listening
from hub import new_hub
from messages import Message
from movers import Mover
from rig import Rig
from session import Site, new_site, serve

LINE = {"round_trip": 0.6, "bits_a_second": 1e6}
SAMPLE = 20


def _soap(rig: Rig, mover: Mover, batch: list[Message]) -> tuple[float, float]:
    """The seconds and bytes for the batch, from a sample on a connection that is already made."""
    first, *sample = batch[::max(1, len(batch) // SAMPLE)][:1 + SAMPLE]
    with new_site(rig, rig.free, Setup(SOAP)) as site, \
            closing(BadLine(urlsplit(site.registry.url).port, **LINE)) as line:
        site.connections[0].configure(f"https://127.0.0.1:{line.port}")
        with serve(site, mover, rig.free) as session:
            session.deliver([messages.one_file([first], "first.hl7")])
            before = line.bytes
            seconds = session.deliver([messages.one_file(sample)]).seconds
            beyond_messages = line.bytes - before - messages.megabytes(sample) * 1e6
    times = len(batch) / len(sample)
    return seconds * times, messages.megabytes(batch) * 1e6 + beyond_messages * times


def _receiver(site: Site, port: int) -> list[str]:
    return ["Source: SMM", f"Listen: 127.0.0.1:{port}", "Server Certificate: registry.pem",
            "Server Key: registry.key", "Source User Id: ship", "Source Password: bench",
            "Type: SOAP", f"URL: {site.registry.url}", "CA File: registry.pem", "User Id: bench",
            "Password: bench", "Facility Id: CLINIC"]


def _send_by(ship: Connection, port: int) -> None:
    (ship.folder / "smm.config.txt").write_text(
        f"Label: ship\nType: SMM\nURL: smms://127.0.0.1:{port}\nUser Id: ship\nPassword: bench\n"
        "CA File: ca.pem\n")


def _link(rig: Rig, mover: Mover, batch: list[Message]) -> tuple[float, float]:
    """The seconds and bytes until the last outcome is home, dialling included."""
    port = free_port()
    keys = [rig.scratch / "registry.pem", rig.scratch / "registry.key"]
    with new_site(rig, rig.free, Setup(SOAP)) as site, closing(BadLine(port, **LINE)) as line, \
            new_hub(rig, mover, rig.free, {"shore": _receiver(site, port)}, keys) as shore:
        shore.wait_until(lambda: is_listening(port), "it listened")
        _send_by(site.connections[0], line.port)
        with serve(site, mover, rig.free) as session:
            return session.deliver([messages.one_file(batch)]).seconds, line.bytes


def link(rig: Rig, mover: Mover) -> Round:
    batch = messages.reports(max(2, rig.scaled(10_000)))
    soap_seconds, soap_bytes = _soap(rig, mover, batch)
    seconds, size = _link(rig, mover, batch)
    return {
        Figure("SOAP, scaled up from a sample, s"): soap_seconds,
        Figure("the link, s", 1): seconds,
        Figure("times faster", at_least=100): soap_seconds / seconds,
        Figure("SOAP, MB on the line", 2): soap_bytes / 1e6,
        Figure("the link, MB on the line", 2): size / 1e6,
        Figure("share of SOAP's bytes", 3, at_most=0.2): size / soap_bytes,
    }


LINK = {
    "link": Row("10,000 messages over a 600 ms round trip at 1 Mbit/s, drop to the last outcome "
                "home", link),
}
