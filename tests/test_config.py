"""The syntax of smm.config.txt, its faults, and changes to it."""

import codecs
import shutil

import pytest

from harness import replies
from harness.folder import Folder
from harness.messages import ack, vxu
from harness.process import ALL_ACCEPTED, SETUP_PROBLEM
from harness.shared import CHECKOUT
from harness.waiting import stays_true, wait_until


@pytest.mark.parametrize("line_end", ["\r\n", "\r"], ids=["crlf", "cr"])
def test_a_config_as_people_type_it(smm, folder, registry, line_end):
    lines = [
        "-----------------------------------------",
        "Connection",
        "# Our registry",
        "  LABEL : State  ",
        "type: soap",
        f"Url:{registry.url}",
        "User Id: first",
        "user id: last",
        "Password: x # y: z",
        "",
        "Ack Type: default",
        "Transfer Type: NEAR_REAL_TIME_LINK",
        "Cause Issues:",
        " + ignored",
        "settle time: 50ms",
        "ca file: ca.pem",
    ]
    folder.config.write_bytes(codecs.BOM_UTF8 + line_end.join(lines).encode())
    folder.drop("a.hl7", vxu("M1"))
    assert smm.once(folder).status == ALL_ACCEPTED
    fields = registry.requests[0].fields
    assert (fields["username"], fields["password"]) == ("last", "x # y: z")


def test_the_sample_layout_works_once_filled_in(smm, root, registry):
    copy = shutil.copytree(CHECKOUT / "spool-layout", root / "registry")
    (copy / "ca.pem").write_bytes(registry.authority.pem)
    (copy / "request/a.hl7").write_bytes(vxu("M1"))
    unfilled = smm.once(root)
    assert unfilled.status == SETUP_PROBLEM and "URL" in unfilled.stderr
    config = copy / "smm.config.txt"
    text = config.read_text().replace("\nURL:", f"\nURL: {registry.url}")
    config.write_text(text + "CA File: ca.pem\n")
    result = smm.once(root)
    assert (result.status, result.stderr) == (ALL_ACCEPTED, "")
    assert (copy / "response/a.hl7").read_bytes() == ack("M1")


def test_only_the_first_block_sends(smm, folder, registry, new_registry):
    second = new_registry()
    with open(folder.config, "a") as config:
        config.write(f"Connection 2\nLabel: Other\nType: SOAP\nURL: {second.url}\n")
    folder.drop("a.hl7", vxu("M1"))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert (registry.control_ids, second.connections) == (["M1"], [])


def test_an_unknown_key_is_logged_with_the_nearest_known_one(smm, folder, registry):
    folder.configure({"Timeuot": "5s"})
    folder.drop("a.hl7", vxu("M1"))
    smm.once(folder)
    assert registry.control_ids == ["M1"]
    assert f"smm.config.txt:{len(folder.settings)}" in folder.log and "Timeout" in folder.log


FAULTS = {
    "Type": "PIGEON",
    "URL": "ftp://127.0.0.1/",
    "Ack Type": "SOMETIMES",
    "CA File": "absent.pem",
    "Password File": "absent.txt",
    "Timeout": "soon",
    "Retry Schedule": "1s, later",
    "Charset": "klingon",
    "Max Message Size": "large",
    "Match Control Id": "perhaps",
}


def test_a_faulty_config_stops_only_its_own_connection(smm, root, folder, registry):
    faulty = {key: Folder(root / key, registry, {key: value}) for key, value in FAULTS.items()}
    for each in [folder, *faulty.values()]:
        each.drop("a.hl7", vxu(each.path.name))
    assert smm.once(root).status == SETUP_PROBLEM
    assert registry.control_ids == ["clinic"]
    for key, each in faulty.items():
        place = f"smm.config.txt:{list(each.settings).index(key) + 1}:"
        assert any(place in line and key in line for line in each.log.splitlines())
        assert each.markers == ["smm-has-setup-problem"]
        assert each.read("backup/a.hl7") == each.read("request/a.hl7") == vxu(key)


def test_a_list_item_after_a_mistyped_header_sends_nothing(smm, folder, registry):
    with open(folder.config, "a") as config:
        config.write("Custom Transformatons:\n + MSH-4=X\n")
    folder.drop("a.hl7", vxu("M1"))
    assert smm.once(folder).status == SETUP_PROBLEM
    assert registry.requests == []


def test_mending_the_config_needs_no_restart(smm, folder, registry):
    folder.configure({"URL": None, "Retry Schedule": "1h"})
    folder.drop("a.hl7", vxu("M1"))
    smm.daemon(folder)
    folder.wait_for_marker("smm-has-setup-problem")
    folder.configure({"URL": registry.url})
    folder.wait_until_sent("a.hl7")
    assert registry.control_ids == ["M1"]


def test_a_change_applies_to_queued_messages(smm, folder, registry, new_registry):
    registry.answer = lambda request: replies.web_page(503)
    registry.answer_first(replies.returning(ack("M1")))
    folder.drop("a.hl7", vxu("M1"), vxu("M2"))
    smm.daemon(folder)
    folder.wait_for_marker("smm-has-problem")
    moved = new_registry()
    folder.configure({"URL": moved.url, "User Id": "new_user"})
    folder.wait_until_sent("a.hl7")
    assert moved.control_ids == ["M2"]
    assert moved.requests[0].fields["username"] == "new_user"


def test_a_half_saved_config_is_never_acted_on(smm, folder, registry):
    smm.daemon(folder)
    folder.wait_for_marker("smm-is-waiting")
    whole = folder.config.read_bytes()
    with open(folder.config, "wb", buffering=0) as config:
        config.write(whole + b"Facility Id: HAL")
        folder.drop("a.hl7", vxu("M1"))
        assert stays_true(lambda: "smm-has-setup-problem" not in folder.markers, 2)
        folder.drop("b.hl7", vxu("M2"))
        assert stays_true(lambda: "smm-has-setup-problem" not in folder.markers, 0.5)
        config.write(b"F\n")
    wait_until(lambda: len(registry.requests) == 2)
    assert {request.fields["facilityID"] for request in registry.requests} <= {"FAC001", "HALF"}


def test_a_password_hidden_by_the_java_smm(smm, folder, registry):
    folder.configure({"Password": "PASSWORD_HIDDEN_BY_SMM|kUv6pfQYbUw="})
    folder.drop("a.hl7", vxu("M1"))
    smm.once(folder)
    assert registry.requests[0].fields["password"] == "Eight888"


def test_the_password_can_come_from_a_file(smm, folder, registry):
    (folder / "password.txt").write_bytes(codecs.BOM_UTF8 + b"from a file\r\n")
    folder.configure({"Password": None, "Password File": "password.txt"})
    folder.drop("a.hl7", vxu("M1"))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.requests[0].fields["password"] == "from a file"


@pytest.mark.parametrize("match, status", [(None, SETUP_PROBLEM), ("no", ALL_ACCEPTED)])
def test_match_control_id(smm, folder, registry, match, status):
    folder.configure({"Match Control Id": match})
    registry.answer_first(replies.returning(ack("THEIR-OWN")))
    folder.drop("a.hl7", vxu("M1"))
    assert smm.once(folder).status == status
    assert ("Match Control Id" in folder.log) == (match is None)
