"""Routes: which folders a message is meant for, and the faults of a web of folders."""

import signal

import pytest

from harness.messages import qbp, vxu
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM
from harness.treating import SHIP, connection, hub, preview, sender, stylesheet
from harness.waiting import wait_until

XML = ["Format: XML"]


def headings(result):
    return [line for line in result.stdout.splitlines() if line.startswith("--- ")]


def test_every_matching_line_applies_and_each_target_once(smm, root):
    sender(root / "a")
    sender(root / "b", "Format: FILE", "Timeout: its own fault")
    (root / "alias").symlink_to("a")
    folder = hub(root / "hub", "MSH-9.1 = VXU -> ../a", 'MSH-10="M2" -> ../b, ../alias',
                 "xpath /HL7/MSH/MSH.10 = 'Q1' -> drop")
    result = preview(smm, folder, vxu("M1") + vxu("M2") + qbp("Q1") + qbp("Q2"))
    assert result.status == REJECTED_OR_HELD
    *routed, unmatched = headings(result)
    assert routed == ["--- Message 1 (M1) to ../a", "--- Message 2 (M2) to ../a, ../b",
                      "--- Message 3 (Q1) would be dropped"]
    assert "rejected: no line of Routes matches" in unmatched


PREFIXED = '<n:Notice xmlns:n="urn:n:1"><n:Ship n:id="7">Anna</n:Ship><n:Crew>3</n:Crew></n:Notice>'


@pytest.mark.parametrize("message", [SHIP, PREFIXED])
def test_names_match_in_any_namespace(smm, root, message):
    conditions = {"a": "xpath /Notice/Crew > 2", "b": "/Notice/Ship/@id = 7", "c": "xpath //@id",
                  "d": "xpath namespace-uri(/*) = 'urn:n:1'", "e": "//Port =",
                  "no": "xpath /*[namespace-uri() = 'urn:n:2'] or //Ship = '->'"}
    routes = [f"{condition} -> ../{sender(root / name, *XML).name}"
              for name, condition in conditions.items()]
    result = preview(smm, hub(root / "hub", *routes, keys=XML), message)
    assert headings(result) == ["--- Message 1 to ../a, ../b, ../c, ../d, ../e"]


def test_an_xpath_that_fails_rejects(smm, root):
    folder = hub(root / "hub", "* -> drop", "xpath count('x') -> drop", keys=XML)
    result = preview(smm, folder, SHIP)
    assert (result.status, result.stderr) == (REJECTED_OR_HELD, "")
    assert "line 7 of the config has an XPath that fails" in result.stdout


def test_routes_see_the_message_as_it_leaves(smm, root):
    sender(root / "a", *XML)
    folder = hub(root / "hub", "xpath /Made or /HL7 -> ../a", keys=[*XML, "Stylesheet: a.xsl"])
    (folder / "a.xsl").write_text(stylesheet('<Made xmlns="urn:m"/>'))
    assert headings(preview(smm, folder, SHIP)) == ["--- Message 1 to ../a"]
    (folder / "a.xsl").write_text(stylesheet("<HL7><MSH><MSH.3>x</MSH.3></MSH></HL7>"))
    assert "Format is XML, but the stylesheet gave HL7" in preview(smm, folder, SHIP).stdout
    hub(folder, "* -> drop", "//Ship = Anna -> ../a", keys=[*XML, "Stylesheet: a.xsl"])
    assert "means nothing in HL7" in preview(smm, folder, SHIP).stdout


@pytest.mark.parametrize("route, fault", [
    ("* -> ../gone", '"../gone", which cannot be found'),
    ("* -> a", "beside this one is ../NAME"),
    ("* -> ..", "is no connection"),
    ("* -> .", "makes a loop: hub -> hub"),
    ("* -> ../xml", "has the Format XML, and cannot take HL7"),
    ("* -> ../latin", "has the Charset ISO-8859-1"),
    ("* -> ../a, drop", "either folders or the word drop"),
    ("* ->", "either folders or the word drop"),
    ("../a", "no ->"),
    ("MSH-9 != VXU -> ../a", "none of *"),
    ("/Notice = 1 -> ../a", 'has the path "/Notice"'),
    ("xpath /a[ -> ../a", "faulty XPath"),
    ("xpath //n:Ship -> ../a", "with a prefix"),
    ("xpath $v -> ../a", "faulty XPath"),
    ("xpath matches(., 'x') -> ../a", "calls matches()"),
    ("* -> ../a\n* -> ../a", "looks like a route"),
])
def test_a_faulty_route_stops_the_folder(smm, root, route, fault):
    sender(root / "a", "Charset: utf8")
    sender(root / "xml", *XML)
    sender(root / "latin", "Charset: ISO-8859-1")
    result = preview(smm, hub(root / "hub", route), vxu("M1"))
    assert result.status == SETUP_PROBLEM
    assert fault in result.stderr and result.stderr.count("\n") == 1


def test_routes_and_the_type_go_together(smm, root):
    assert "needs a line" in preview(smm, connection(root / "a", "Type: ROUTE"), "").stderr
    stray = sender(root / "b", "Routes:", "+ * -> drop")
    assert 'Routes has no effect without "Type: ROUTE"' in preview(smm, stray, "").stderr


def test_a_loop_is_found_through_names_in_quotes(smm, root):
    hub(root / "b", '* -> "../a"')
    assert "loop: a -> b -> a" in preview(smm, hub(root / "a", '* -> "../b"'), vxu("M1")).stderr


def test_a_target_has_the_format_that_its_type_implies(smm, root):
    connection(root / "table", "Type: SQL")
    rows = hub(root / "rows", "* -> ../table", keys=["Format: JSONL"])
    assert headings(preview(smm, rows, '{"id": 1}\n')) == ["--- Message 1 to ../table"]
    refused = preview(smm, hub(root / "hl7", "* -> ../table"), vxu("M1"))
    assert "has the Format JSONL, and cannot take HL7" in refused.stderr


def test_a_config_that_others_can_change_may_not_route(smm, root):
    folder = hub(root / "hub", "* -> drop")
    (folder / "smm.config.txt").chmod(0o666)
    assert "others can change this config" in preview(smm, folder, "").stderr


def test_a_loop_is_named_however_long_and_stops_only_its_members(smm, root):
    count = 60  # there are 10^12 ways round
    for i in range(count):
        hub(root / f"f{i}", f"* -> ../f{(i + 1) % count}, ../f{min(i + 2, count) % count}")
    assert "loop: f0 -> f1 -> f2 -> f4 " in preview(smm, root / "f0", vxu("M1")).stderr
    assert preview(smm, hub(root / "hub", "* -> ../f0"), vxu("M1")).status == ALL_ACCEPTED


def test_a_fault_follows_the_targets_config(smm, root):
    folder = hub(root / "hub", "* -> ../../a")
    daemon = smm.daemon(root)
    wait_until((folder / "smm-has-setup-problem").exists)
    target = sender(root.parent / "a")
    daemon.signal(signal.SIGHUP)  # in place of the timed scan
    wait_until((folder / "smm-is-waiting").exists)
    hub(target, "* -> ../root/hub")
    daemon.signal(signal.SIGHUP)
    wait_until(lambda: "loop: hub -> a -> hub" in (folder / "smm.log.txt").read_text())
