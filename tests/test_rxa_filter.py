"""The RXA filter: each facility gets its own doses, and gets them once."""

import pytest

from harness import replies
from harness.messages import message, qbp
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM, TRY_LATER
from harness.rules import FilteringFolder, dose, read_cases, with_rules
from harness.waiting import wait_until

NORTH, SOUTH, HISTORY = dose("NORTH"), dose("SOUTH"), dose("", "01")


def update(*segments, control_id="M1", charset=""):
    return message("VXU^V04", control_id, "PID|1||P1", *segments, charset=charset)


def received(registry, path="/iis"):
    """By user id."""
    found = {}
    for request in registry.requests:
        if request.path == path:
            found.setdefault(request.fields["username"], []).append(request.message)
    return found


def answer_for(facility, answer):
    return lambda request: (
        answer if request.fields["username"] == facility else replies.accept
    )(request)


@pytest.fixture
def folder(root, registry):
    return FilteringFolder(root / "clinic", registry, {"NORTH": {}, "SOUTH": {}})


def check_cases(smm, root, registry, cases):
    """A case has facility ids, a message, and what each facility gets."""
    folders = {}
    for name, (ids, content, _) in cases.items():
        members = dict.fromkeys(ids, {"URL": f"{registry.url}/{name}"})
        folders[name] = FilteringFolder(root / name, registry, members)
        folders[name].drop("a.hl7", content)
    smm.once(root)
    for name, (_, content, parts) in cases.items():
        assert received(registry, f"/iis/{name}") == {to: [parts[to]] for to in parts}, name
        if not parts:
            segments, comments = folders[name].rejected("a.rejected.hl7")
            assert segments == content and "no recipient" in comments, name


def test_the_case_file(smm, root, registry):
    check_cases(smm, root, registry, {
        case["name"]: (case["facility_ids"], case["input"].encode(),
                       {to: part.encode() for to, part in case["expected"].items()})
        for case in read_cases("rxa-filter.jsonl")
    })


def test_further_cases(smm, root, registry):
    def odd(text):
        return text.translate(bytes.maketrans(b"|^&", b"|@%"))

    def in_latin_1(*segments):
        return update(*segments, charset="8859/1")

    both = ["NORTH", "SOUTH"]
    short = NORTH.replace("^^^NORTH", "A^B")
    not_given = dose("SOUTH", "") + "|||||||||RE"
    check_cases(smm, root, registry, {
        "query": (both, qbp("M1"), {}),
        "history-only": (both, update(dose("NORTH", "01")), {}),
        "empty-fourth-component": (["A^^^"], update(NORTH.replace("^^^NORTH", "A^^^")), {}),
        "two-components": (["A^B", "A"], update(short), {"A^B": update(short)}),
        "refusal": (both, update(not_given, NORTH), {"NORTH": update(not_given, NORTH)}),
        "order-without-dose": (
            both, update("ORC|X", NORTH, "OBX|1", SOUTH, "NTE|2", NORTH),
            {"NORTH": update("ORC|X", NORTH, "OBX|1", NORTH),
             "SOUTH": update("ORC|X", SOUTH, "NTE|2")}),
        "own-delimiters": (["A&1", "NORTH"], odd(update(dose("A&1"), NORTH)),
                           {"A&1": odd(update(dose("A&1"))), "NORTH": odd(update(NORTH))}),
        "latin-1": (["ÉST", "NORTH"], in_latin_1(dose("ést"), NORTH).decode().encode("l1"),
                    {"ÉST": in_latin_1(dose("ést")), "NORTH": in_latin_1(NORTH)}),
    })


def test_each_has_its_own_address_rules_credentials_and_ack_type(smm, root, registry, new_registry):
    other = new_registry()
    registry.answer = other.answer = replies.reject
    folder = FilteringFolder(root / "clinic", registry, {
        "NORTH": {"Ack Type": "NESIIS", "Password": "n-word"} | with_rules("PID-1=[PASSWORD]"),
        "SOUTH": {"URL": other.url, "Password": "s-word"} | with_rules("RXA-1=[USERID]"),
    })
    folder.drop("a.hl7", update(NORTH, SOUTH, HISTORY))
    assert smm.once(root).status == REJECTED_OR_HELD

    north = update(NORTH, HISTORY).replace(b"PID|1", b"PID|n-word")
    south = update(SOUTH.replace("RXA|0", "RXA|SOUTH"), HISTORY)
    assert (received(registry), received(other)) == ({"NORTH": [north]}, {"SOUTH": [south]})
    requests = registry.requests + other.requests
    assert [request.fields["password"] for request in requests] == ["n-word", "s-word"]
    assert folder.read("sent/a.hl7") == north.replace(b"n-word", b"***") + south
    assert [(line["destination"], line["verdict"]) for line in folder.history] == [
        ("NORTH", "accepted"), ("SOUTH", "rejected")
    ]
    assert folder.rejected("a.rejected.hl7")[0] == update(SOUTH, HISTORY)


def test_a_retry_goes_only_where_the_message_did_not_arrive(smm, folder, registry):
    registry.answer = answer_for("SOUTH", lambda _: replies.web_page(503))
    folder.drop("a.hl7", update(NORTH, SOUTH))
    smm.daemon(folder)
    wait_until(lambda: len(received(registry).get("SOUTH", [])) >= 3)
    registry.answer = replies.accept
    folder.wait_until_sent("a.hl7")
    assert received(registry)["NORTH"] == [update(NORTH)]
    assert folder.read("sent/a.hl7") == update(NORTH) + update(SOUTH)


@pytest.mark.parametrize("order", [["NORTH", "SOUTH"], ["south", "north"]])
def test_nor_after_a_restart_even_with_the_blocks_changed(smm, root, folder, registry, order):
    registry.answer = answer_for("SOUTH", lambda _: replies.web_page(503))
    folder.drop("a.hl7", update(NORTH, SOUTH))
    assert smm.once(folder).status == TRY_LATER

    registry.answer = replies.accept
    registry.requests.clear()
    FilteringFolder(root / "new", registry, dict.fromkeys(order, {})).config.replace(folder.config)
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.messages == [update(SOUTH)]


def test_a_renamed_rejected_file_goes_only_to_the_one_that_refused(smm, folder, registry):
    registry.answer = answer_for("SOUTH", replies.reject)
    folder.drop("a.hl7", update(NORTH, HISTORY, SOUTH))
    assert smm.once(folder).status == REJECTED_OR_HELD

    registry.answer = replies.accept
    (folder.request / "a.rejected.hl7").rename(folder.request / "b.hl7")
    assert smm.once(folder).status == ALL_ACCEPTED
    assert received(registry) == {
        "NORTH": [update(NORTH, HISTORY)], "SOUTH": [update(HISTORY, SOUTH)] * 2
    }


def test_a_rule_that_fails_rejects_only_its_own_part(smm, root, registry):
    folder = FilteringFolder(root / "clinic", registry,
                             {"NORTH": with_rules("PID-5=Ł"), "SOUTH": {}})
    folder.drop("a.hl7", update(NORTH, SOUTH, charset="8859/1"))
    assert smm.once(root).status == REJECTED_OR_HELD
    assert received(registry) == {"SOUTH": [update(SOUTH, charset="8859/1")]}
    assert folder.rejected("a.rejected.hl7")[0] == update(NORTH, charset="8859/1")


def test_a_fault_in_a_later_block_stops_them_all(smm, root, registry):
    for name, members in [("rule", {"NORTH": {}, "SOUTH": with_rules("PID=X")}),
                          ("twice", {"NORTH": {}, "north": {}})]:
        FilteringFolder(root / name, registry, members).drop("a.hl7", update(NORTH))
    assert smm.once(root).status == SETUP_PROBLEM
    assert registry.requests == []
