"""One message that always fails must not block the queue, and an outage must not empty it."""

import pytest

from harness import replies
from harness.messages import qbp, vxu, vxus
from harness.process import TRY_LATER
from harness.waiting import wait_until

FAILURES = {
    "general fault": replies.fault(),
    "400": replies.web_page(400),
    "500": replies.web_page(500),
    "no acknowledgement": replies.returning(b"Something went wrong"),
}


@pytest.fixture(autouse=True)
def messages_named_bad_fail(folder, registry):
    folder.configure({"Retry Schedule": "10ms"})
    fail_bad_ones(registry, replies.fault())


def fail_bad_ones(registry, reply):
    registry.answer = lambda request: (
        reply if request.control_id.startswith("BAD") else replies.accept(request)
    )


def has_rejections(folder):
    return any(".rejected" in name for name in folder.names("request"))


@pytest.mark.parametrize("failure", FAILURES)
def test_after_five_failures_another_message_decides(smm, folder, registry, failure):
    fail_bad_ones(registry, FAILURES[failure])
    folder.drop("a.hl7", vxu("BAD"), *vxus(2))
    smm.daemon(folder)
    folder.wait_until_sent("a.hl7")
    assert registry.control_ids == ["BAD"] * 5 + ["M1", "BAD", "M2"]
    messages, comments = folder.rejected("a.rejected.hl7")
    assert messages == vxu("BAD")
    assert "may have been delivered" in comments


def test_the_probe_is_another_patients_and_of_the_same_type(smm, folder, registry):
    folder.drop("a.hl7", vxu("BAD", patient="P7"), vxu("SAME", patient="P7"), qbp("QUERY"))
    folder.drop("b.hl7", vxu("OTHER"))
    smm.daemon(folder)
    folder.wait_until_sent("a.hl7", "b.hl7")
    assert registry.control_ids == ["BAD"] * 5 + ["OTHER", "BAD", "SAME", "QUERY"]


def test_outputs_keep_file_order_if_the_message_then_goes(smm, folder, registry):
    registry.answer_first(*[replies.fault()] * 5)
    folder.drop("a.hl7", *vxus(3))
    smm.daemon(folder)
    folder.wait_until_sent("a.hl7")
    assert registry.control_ids == ["M1"] * 5 + ["M2", "M1", "M3"]
    assert folder.read("sent/a.hl7") == b"".join(vxus(3))
    assert not has_rejections(folder)


def test_failures_are_counted_across_restarts(smm, folder, registry):
    folder.drop("a.hl7", vxu("BAD"), vxu("M1"))
    assert [smm.once(folder).status for _ in range(4)] == [TRY_LATER] * 4
    smm.daemon(folder)
    folder.wait_until_sent("a.hl7")
    assert registry.control_ids == ["BAD"] * 5 + ["M1", "BAD"]


@pytest.mark.parametrize(
    "reply, others",
    [
        (replies.fault(), []),
        (replies.fault(), [vxu("BAD2"), vxu("BAD3")]),
        (replies.web_page(503), [vxu("M1")]),
    ],
    ids=["no other message", "the probe fails too", "503 blames no message"],
)
def test_otherwise_it_keeps_waiting(smm, folder, registry, reply, others):
    fail_bad_ones(registry, reply)
    folder.drop("a.hl7", vxu("BAD1"), *others)
    daemon = smm.daemon(folder)
    wait_until(lambda: len(registry.requests) >= 20)
    daemon.stop()
    assert "M1" not in registry.control_ids
    assert not has_rejections(folder) and folder.history == []


def test_a_third_such_rejection_is_a_setup_problem(smm, folder, registry):
    folder.drop("a.hl7", *(vxu(f"{kind}{number}") for number in (1, 2, 3) for kind in ("BAD", "M")))
    daemon = smm.daemon(folder)
    folder.wait_for_marker("smm-has-setup-problem")
    wait_until(lambda: registry.control_ids.count("BAD3") >= 12)
    daemon.stop()
    rejected = [line["control_id"] for line in folder.history if line["verdict"] == "rejected"]
    assert rejected == ["BAD1", "BAD2"]


def test_an_ordinary_acceptance_in_between_clears_that_count(smm, folder):
    kinds = ("BAD", "PROBE", "M")
    folder.drop("a.hl7", *(vxu(f"{kind}{number}") for number in (1, 2, 3) for kind in kinds))
    smm.daemon(folder)
    wait_until(lambda: len(folder.history) == 9)
    assert [line["verdict"] for line in folder.history].count("rejected") == 3
