"""Which failures mean "try later", a set-up problem or a rejection, and when smm tries again."""

import re
import signal
from datetime import datetime

import pytest

from harness import replies
from harness.folder import Folder
from harness.messages import ack, vxu, vxus
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM, TRY_LATER
from harness.replies import HANG_UP, fault, returning, web_page
from harness.waiting import stays_true, wait_until

PASSING = {
    **{str(status): web_page(status) for status in [400, 418, 429, 500, 503]},
    "general fault": fault(),
    "general fault with status 200": fault(status=200),
    "cut reply": returning(ack("M1"), cut=True),
    "no reply": HANG_UP,
}
LASTING = {
    **{str(status): web_page(status) for status in [401, 403, 404]},
    **{str(status): web_page(status, {"Location": "/moved"}) for status in [302, 307]},
    "SecurityFault": fault("SecurityFault"),
    "SecurityFault with status 200": fault("SecurityFault", 200),
    "web page": web_page(200),
    "empty body": replies.Reply(),
}
REFUSALS = {
    "negative acknowledgement": returning(ack("M1", "AR")),
    "MessageTooLargeFault": fault("MessageTooLargeFault"),
    "413": web_page(413),
}


@pytest.mark.parametrize("name", [*PASSING, *LASTING])
def test_a_failure_keeps_the_message_queued(smm, folder, registry, name):
    status, marker = (
        (TRY_LATER, "smm-has-problem") if name in PASSING
        else (SETUP_PROBLEM, "smm-has-setup-problem")
    )
    registry.answer_first((PASSING | LASTING)[name])
    folder.drop("a.hl7", *vxus(2))
    assert smm.once(folder).status == status
    assert folder.markers == [marker]
    assert registry.control_ids == ["M1"]
    assert folder.read("sent/a.hl7") == folder.read("response/a.hl7") == b""

    assert smm.once(folder).status == ALL_ACCEPTED
    assert folder.markers == ["smm-is-waiting"]
    assert folder.read("sent/a.hl7") == b"".join(vxus(2))
    assert folder.names("request") == []


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refused_message_is_set_aside(smm, folder, registry, name):
    registry.answer_first(REFUSALS[name])
    folder.drop("a.hl7", *vxus(2))
    assert smm.once(folder).status == REJECTED_OR_HELD
    assert registry.control_ids == ["M1", "M2"]
    assert folder.rejected("a.rejected.hl7")[0] == vxu("M1")


def test_an_outage_is_ridden_out(smm, root, new_registry):
    registry = new_registry(listening=False)
    folder = Folder(root / "clinic", registry)
    folder.drop("a.hl7", *vxus(3))
    smm.daemon(folder)
    folder.wait_for_marker("smm-has-problem")
    registry.listen()
    folder.wait_until_sent("a.hl7")
    assert registry.messages == vxus(3)
    folder.wait_for_marker("smm-is-waiting")


def test_a_registry_that_does_not_answer_times_out(smm, folder, registry):
    folder.configure({"Timeout": "500ms"})
    registry.stall_at("M1")
    folder.drop("a.hl7", vxu("M1"))
    assert smm.once(folder).status == TRY_LATER


def gaps(registry):
    times = [request.time for request in registry.requests]
    return [later - earlier for earlier, later in zip(times, times[1:])]


@pytest.mark.parametrize("status", [503, 401])
def test_the_last_step_of_the_schedule_repeats(smm, folder, registry, status):
    folder.configure({"Retry Schedule": "100ms, 400ms"})
    registry.answer_first(*[web_page(status)] * 3)
    folder.drop("a.hl7", vxu("M1"))
    smm.daemon(folder)
    folder.wait_until_sent("a.hl7")
    first, second, third = gaps(registry)
    assert first >= 0.1 and second >= 0.4 and third >= 0.4


def test_the_first_retry_is_after_30_seconds_and_the_log_says_when(smm, folder, registry):
    folder.configure({"Retry Schedule": None})
    registry.answer = lambda request: web_page(503)
    folder.drop("a.hl7", vxu("M1"))
    smm.daemon(folder)
    times = wait_until(lambda: re.search(r"(\S+) problem: .*next retry at (\S+)\n", folder.log))
    failed, due = map(datetime.fromisoformat, times.groups())
    assert 29 <= (due - failed).total_seconds() <= 34
    folder.drop("b.hl7", vxu("M2"))
    assert stays_true(lambda: len(registry.requests) == 1)


def test_success_starts_the_schedule_again(smm, folder, registry):
    folder.configure({"Retry Schedule": "100ms, 1h"})
    registry.answer_first(web_page(503), returning(ack("M1")), web_page(503))
    folder.drop("a.hl7", *vxus(2))
    smm.daemon(folder)
    folder.wait_until_sent("a.hl7")
    assert registry.control_ids == ["M1", "M1", "M2", "M2"]


@pytest.mark.parametrize("event", ["restart", "config change", "SIGHUP"])
def test_an_operator_can_cut_the_wait_short(smm, folder, registry, event):
    folder.configure({"Retry Schedule": "100ms, 1h"})
    registry.answer_first(*[web_page(503)] * 3)
    folder.drop("a.hl7", vxu("M1"))
    daemon = smm.daemon(folder)
    wait_until(lambda: folder.log.count("next retry at") == 2)
    assert stays_true(lambda: len(registry.requests) == 2, 0.5)
    if event == "restart":
        daemon.stop()
        smm.daemon(folder)
    elif event == "config change":
        folder.configure({"Label": "Renamed"})
    else:
        daemon.signal(signal.SIGHUP)
    folder.wait_until_sent("a.hl7")
    assert len(registry.requests) == 4


def test_retry_after_is_honoured(smm, folder, registry):
    registry.answer_first(web_page(429, {"Retry-After": "2"}))
    folder.drop("a.hl7", vxu("M1"))
    smm.daemon(folder)
    folder.wait_until_sent("a.hl7")
    assert gaps(registry)[0] >= 2


def test_a_connection_closed_while_idle_is_reopened_at_once(smm, folder, registry):
    registry.answer = lambda request: replies.accept(request, close=True)
    folder.drop("a.hl7", *vxus(3))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.messages == vxus(3)


def test_a_request_lost_on_a_kept_connection_is_a_possible_duplicate(smm, folder, registry):
    registry.answer_first(returning(ack("M1")), HANG_UP)
    folder.drop("a.hl7", *vxus(2))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.control_ids == ["M1", "M2", "M2"]
    assert folder.read("sent/a.hl7") == b"".join(vxus(2))
    assert "duplicate" in folder.log


def test_it_reconnects_only_once(smm, folder, registry):
    registry.answer_first(returning(ack("M1")), HANG_UP, HANG_UP)
    folder.drop("a.hl7", *vxus(2))
    assert smm.once(folder).status == TRY_LATER
    assert registry.control_ids == ["M1", "M2", "M2"]
