"""Rows for routes: with a schema and a stylesheet against a bare loop, and in each format."""

import subprocess
from pathlib import Path

import documents
import messages
from checks import check
from figures import Figure, Round, Row
from hub import new_hub
from messages import File, Message
from movers import Mover
from rig import Rig
from targets import MEMORY

SCHEMA = Path(__file__).with_name("manifest.xsd")
STYLESHEET = Path(__file__).with_name("declaration.xsl")


def _a_file_each(batch: list[Message]) -> list[File]:
    return [messages.one_file([message], message.control_id) for message in batch]


def _configs(format: str, conditions: list[str], *keys: str) -> dict[str, list[str]]:
    return {
        "router": ["Type: ROUTE", f"Format: {format}", *keys, "Routes:",
                   *(f"+ {condition} -> ../inbox" for condition in conditions)],
        "inbox": ["Source: none", f"Format: {format}"],
    }


def _bare_loop(rig: Rig, files: list[File]) -> tuple[float, bytes]:
    """The seconds, and the results end to end."""
    given, made = rig.new_folder(), rig.new_folder()
    for file in files:
        (given / file.name).write_bytes(file.content)
    rig.flush_disk()
    seconds = subprocess.check_output([rig.build / "tests/bench/bare-xslt", SCHEMA.resolve(),
                                       STYLESHEET.resolve(), made, *(file.name for file in files)],
                                      cwd=given)
    return float(seconds), b"".join((made / file.name).read_bytes() for file in files)


def translate(rig: Rig, mover: Mover) -> Round:
    batch = documents.xml(rig.scaled(2_000), 50_000)
    files = _a_file_each(batch)
    bare_seconds, expected = _bare_loop(rig, files)
    configs = _configs("XML", [f"/Declaration/Office = {place}" for place in documents.PLACES],
                       f"Schema: {SCHEMA.name}", f"Stylesheet: {STYLESHEET.name}",
                       "Ordering Key: /Manifest/Ship/@id")
    with new_hub(rig, mover, rig.free, configs, [SCHEMA, STYLESHEET]) as hub:
        start = hub.drop(files)
        content, end = hub.collect(batch)
        usage = hub.running.usage()
    check(content.replace(b"\n", b"") == expected.replace(b"\n", b""),
          "the inbox differs from the results of the bare loop")
    return {
        Figure("bare loop, documents/s"): len(batch) / bare_seconds,
        Figure("documents/s"): len(batch) / (end - start),
        Figure("share of the bare loop", 2, at_least=0.7): bare_seconds / (end - start),
        Figure("CPU time, times the bare loop's seconds", 2): usage.cpu_seconds / bare_seconds,
        MEMORY: usage.peak_megabytes,
    }


def _route(rig: Rig, mover: Mover, format: str, batch: list[Message],
           files: list[File]) -> tuple[float, float]:
    """MB a second, and the peak RSS in MB."""
    with new_hub(rig, mover, rig.free, _configs(format, ["*"])) as hub:
        start = hub.drop(files)
        seconds = hub.collect_whole(batch) - start
        return messages.megabytes(batch) / seconds, hub.running.usage().peak_megabytes


def formats(rig: Rig, mover: Mover) -> Round:
    """A FILE is one message, so it is set against HL7 with a file for each."""
    measured: Round = {}
    for name, count, size in documents.SIZES:
        for others, share_out, shape, share in [
                (["XML", "EDIFACT", "JSONL"], lambda batch: [messages.one_file(batch, "batch")],
                 "one file", 1),
                (["FILE"], _a_file_each, "a file each", 0.2)]:
            for format in ["HL7", *others]:
                batch = documents.MAKERS[format](rig.scaled(round(count * share)), size)
                rate, megabytes = _route(rig, mover, format, batch, share_out(batch))
                title = f"{name}, {shape}, {format}"
                if format == "HL7":
                    plain = measured[Figure(f"{title}, MB/s", 1)] = rate
                else:
                    measured[Figure(f"{title} / HL7", 2)] = rate / plain
                measured[Figure(f"{title}, peak RSS, MB", 1)] = megabytes
    return measured


ROUTING = {
    "translate": Row("2,000 documents of 50 KB validated, transformed and routed, drop to the last "
                     "in the inbox", translate),
    "formats": Row("Each format's bytes a second over HL7's, routed to an inbox: 5,000 small "
                   "messages, and 32 large; a fifth of that with a file each", formats),
}
