"""How the registry must speak to each Type. The envelopes come from the wire test cases."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple
from xml.sax.saxutils import escape

CASES = Path(__file__).resolve().parents[1] / "cases" / "wire-cases.json"

# Every type gets the same acknowledgement, so that each has the same to read.
ACK = ("MSH|^~\\&|IIS|STATE|EHR|CLINIC|20270101120000-0500||ACK^V04^ACK|20270101120000.1|P|2.5.1|||"
       "NE|NE|||||Z23^CDCPHINVS\rMSA|AA|", "\r")
REQUEST_OPTIONS = {"POST": ["-s", "%7C"], "MA SOAP": ["-b"], "KY KHIE": ["-b"], "KS SOAP": ["-b"]}


class Dialect(NamedTuple):
    name: str
    type: str
    scheme: str
    arguments: list[str]  # for the registry


def _over_https(name: str, reply: dict[str, Any]) -> Dialect:
    options = ["-t", reply["content_type"], *REQUEST_OPTIONS.get(name, [])]
    body, ack = reply["body"], list(ACK)
    found = re.search(r"TVNIf[\w+/=]+|MSH\|.*?(?=</|\Z)", body, re.DOTALL)
    assert found
    opening, closing = body[:found.start()], body[found.end():]
    if not found[0].startswith("MSH"):
        options.append("-B")
    elif "<" in opening:
        opening = opening.removesuffix("<![CDATA[")  # its end went with the old acknowledgement
        ack = [escape(part, {"\r": "&#xD;"}) for part in ACK]
    return Dialect(name, name, "https", [*options, opening, *ack, closing])


def _dialects() -> list[Dialect]:
    replies: dict[str, dict[str, Any]] = {}
    for case in json.loads(CASES.read_text(encoding="utf-8"))["cases"]:
        replies.setdefault(case["type"], case["reply"])
    replies.setdefault("SOAP 2014", replies["IZ Gateway"])
    del replies["MLLP"]
    frame = ["\x0b", *ACK, "\x1c\r"]
    return [*(_over_https(name, reply) for name, reply in replies.items()),
            Dialect("MLLP", "MLLP", "mllp", frame),
            Dialect("MLLP over TLS", "MLLP", "mllps", frame)]


DIALECTS = {dialect.name: dialect for dialect in _dialects()}
SOAP = DIALECTS["SOAP"]
