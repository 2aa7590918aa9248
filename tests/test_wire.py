"""The bytes on the wire, against cases/wire-cases.json and the CDC's schema."""

import json
from pathlib import Path

import pytest
from lxml import etree

from harness.messages import qbp, vxu
from harness.process import ALL_ACCEPTED
from harness.registry import SCHEMA
from harness.replies import Reply
from harness.shared import shared_file

WIRE = json.loads((Path(__file__).parent / "cases" / "wire-cases.json").read_bytes())
CASES = [case for case in WIRE["cases"] if case["type"] == "SOAP"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_request_and_reply(smm, folder, registry, case):
    config = case["config"].replace("http://", "https://").replace("{PORT}", str(registry.port))
    folder.config.write_text(config + "CA File: ca.pem\nSettle Time: 50ms\n", encoding="utf-8")
    reply, expected = case["reply"], case["request"]
    registry.answer_first(Reply(reply["status"], reply["body"].encode(), reply["content_type"]))
    folder.drop("a.hl7", case["message"].encode())
    assert smm.once(folder).status == ALL_ACCEPTED

    (request,) = registry.requests
    assert request.path == "/iis"
    assert request.headers.get_content_type() == expected["media_type"]
    assert request.headers.get_param("action") == expected["action"]
    body = etree.fromstring(request.body)
    for expression, value in expected["xpath"]:
        assert body.xpath(f"string({expression})", namespaces=WIRE["namespaces"]) == value
    assert folder.read("response/a.hl7") == case["hl7"].encode()


def test_requests_fit_the_cdc_schema(smm, folder, registry):
    """The registry checks every request of every test. This one skips if it cannot."""
    shared_file(SCHEMA)
    folder.configure({"User Id": "<a&b>", "Password": None, "Facility Id": None})
    folder.drop("a.hl7", vxu("M1", "NTE|1||" + "x" * 2**21), qbp("Q1"))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.errors == []
    assert registry.requests[0].fields["username"] == "<a&b>"
    assert "Expect" not in registry.requests[0].headers
