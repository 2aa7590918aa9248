"""`Rate Limit` spaces a connection's messages, and retries are spread out.

A busy machine can make any message late, and so bring two closer. So each time is measured from
a moment that is known to be before smm could send.
"""

import re
import time

import pytest

from harness import replies
from harness.folder import Folder
from harness.messages import vxu, vxus
from harness.process import ALL_ACCEPTED
from harness.waiting import stays_true, wait_until

LIMIT = "20/s"
INTERVAL = 0.05
LATENESS_MADE_UP = 0.001


def assert_spaced(requests, since, count):
    times = sorted(request.time - since for request in requests)
    assert len(times) == count
    for before, elapsed in enumerate(times):
        assert elapsed >= before * INTERVAL - LATENESS_MADE_UP, times


@pytest.fixture
def warm(smm, folder, registry):
    """A daemon that has sent a message, so that no time to start can pass for the limit."""
    folder.configure(
        {"Rate Limit": LIMIT, "Concurrency": 8, "Settle Time": "1ms", "Retry Schedule": "1ms"}
    )
    folder.drop("first.hl7", vxu("FIRST"))
    smm.daemon(folder)
    folder.wait_until_sent("first.hl7")
    registry.requests.clear()


def test_lanes_share_the_limit(warm, folder, registry):
    def answer_once_all_lanes_are_busy(request):
        wait_until(lambda: len(registry.requests) >= 8)
        return replies.accept(request)

    registry.answer = answer_once_all_lanes_are_busy
    since = time.monotonic()
    folder.drop("a.hl7", *vxus(20))
    folder.wait_until_sent("a.hl7")
    assert_spaced(registry.requests, since, 20)


def test_files_share_the_limit(warm, folder, registry):
    since = time.monotonic()
    files = {f"{number:02}.hl7": message for number, message in enumerate(vxus(15))}
    for name, message in files.items():
        folder.drop(name, message)
    folder.wait_until_sent(*files)
    assert_spaced(registry.requests, since, 15)


def test_idling_earns_no_burst(warm, folder, registry):
    time.sleep(12 * INTERVAL)
    since = time.monotonic()
    folder.drop("a.hl7", *vxus(10))
    folder.wait_until_sent("a.hl7")
    assert_spaced(registry.requests, since, 10)


def test_retries_count_too(warm, folder, registry):
    registry.answer_first(*[replies.web_page(503)] * 15)
    since = time.monotonic()
    folder.drop("a.hl7", vxu("M1"))
    folder.wait_until_sent("a.hl7")
    assert_spaced(registry.requests, since, 16)


def test_the_wait_outlasts_an_empty_queue_but_not_sigterm(smm, folder, registry):
    folder.configure({"Rate Limit": "1/d", "Concurrency": 8})
    folder.drop("a.hl7", vxu("FIRST"))
    daemon = smm.daemon(folder)
    folder.wait_until_sent("a.hl7")
    folder.wait_for_marker("smm-is-waiting")
    folder.drop("b.hl7", *vxus(3))
    wait_until(lambda: folder.read("backup/b.hl7"))
    assert stays_true(lambda: registry.control_ids == ["FIRST"], 0.5)
    assert daemon.stop().status == 0
    assert registry.control_ids == ["FIRST"]

    folder.configure({"Rate Limit": None})
    assert smm.once(folder).status == ALL_ACCEPTED
    assert sorted(registry.control_ids) == ["FIRST", "M1", "M2", "M3"]


def test_connections_that_fail_together_do_not_retry_in_step(smm, root, registry):
    registry.answer = lambda request: replies.web_page(503)
    folders = [Folder(root / str(n), registry, {"Retry Schedule": "1d"}) for n in range(12)]
    for folder in folders:
        folder.drop("a.hl7", vxu("M1"))
    smm.daemon(root)

    def minute_of_retry(folder):
        return wait_until(lambda: re.search(r"next retry at .*?(\d\d:\d\d)", folder.log))[1]

    # They are drawn from 144 minutes. In step, they would share one or two.
    assert len(set(map(minute_of_retry, folders))) > 4
