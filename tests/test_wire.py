"""The bytes on the wire, against cases/wire-cases.json and the CDC's schemas."""

import json
import re
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from lxml import etree

from harness.fleet import Fleet
from harness.messages import qbp, vxu
from harness.process import ALL_ACCEPTED
from harness.registry import SCHEMA
from harness.replies import Reply
from harness.schemas import validate
from harness.shared import shared_file

WIRE = json.loads((Path(__file__).parent / "cases" / "wire-cases.json").read_bytes())
CASES = {case["name"]: case for case in WIRE["cases"] if case["type"] != "MLLP"}
CASES["or-alias"] = CASES["or"] | {"config": CASES["or"]["config"].replace("OR ALERT", "OR")}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, authority):
    fleet = Fleet(tmp_path_factory.mktemp("wire"), authority)
    for name, case in CASES.items():
        reply = case["reply"]
        answer = Reply(reply["status"], reply["body"].encode(), reply["content_type"])
        folder = fleet.add(name, {}, answer, case["message"].encode())
        config = case["config"].replace("http://127.0.0.1:{PORT}/iis", folder.settings["URL"])
        folder.config.write_text(config + "\nCA File: ca.pem\nSettle Time: 50ms\n", "utf-8")
    fleet.run()
    return fleet


def check_envelope(request, expected):
    actions = {
        "Content-Type": request.headers.get_param("action"),
        "SOAPAction": request.headers["SOAPAction"],
    }
    wanted = {"Content-Type": expected["action"], "SOAPAction": f'"{expected["action"]}"'}
    for place, action in actions.items():
        assert action == (wanted[place] if place == expected["action_in"] else None)
    assert request.headers.get_content_charset() == "utf-8"

    evaluate = etree.XPathEvaluator(etree.fromstring(request.body), namespaces=WIRE["namespaces"])
    for expression, value in expected["xpath"]:
        assert evaluate(f"string({expression})") == value, expression
    for expression, pattern in expected.get("xpath_regex", []):
        assert re.search(pattern, evaluate(f"string({expression})")), expression


@pytest.mark.parametrize("name", CASES)
def test_request_and_reply(fleet, name):
    (request,), expected = fleet.requests(name), CASES[name]["request"]
    assert request.headers.get_content_type() == expected["media_type"]
    assert "Expect" not in request.headers and "Accept-Encoding" not in request.headers
    for header, value in expected.get("headers", {}).items():
        assert request.headers.get_all(header) == [value]
    if "xpath" in expected:
        check_envelope(request, expected)
    elif "form" in expected:
        assert [list(pair) for pair in parse_qsl(request.body.decode(), True)] == expected["form"]
    else:
        assert request.body == expected["body"].encode()
    assert fleet.folders[name].read("response/a.hl7") == CASES[name]["hl7"].encode()
    assert fleet.folders[name].names("request") == []


@pytest.mark.parametrize("name", "soap hi nm co fl wi il-soap ca ma ma-2020".split())
def test_the_2011_dialects_fit_their_schema(fleet, name):
    assert validate(*fleet.requests(name)) == ["submitSingleMessage"]


def test_the_gateway_request_fits_its_schemas(fleet):
    names = validate(*fleet.requests("iz-gateway"))
    assert names == ["HubRequestHeader", "SubmitSingleMessageRequest"]


def test_requests_fit_the_cdc_schema(smm, folder, registry):
    """The registry checks every request of every test. This one skips if it cannot."""
    shared_file(SCHEMA)
    folder.configure({"User Id": "<a&b>", "Password": None, "Facility Id": None})
    folder.drop("a.hl7", vxu("M1", "NTE|1||" + "x" * 2**21), qbp("Q1"))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.errors == []
    assert registry.requests[0].fields["username"] == "<a&b>"
    assert "Expect" not in registry.requests[0].headers
