"""A disk that refuses writes pauses sending and loses no outcome."""

import resource
from http.client import HTTPConnection

from harness import replies
from harness.messages import ack, vxu, vxus
from harness.senders import ListeningFolder
from harness.waiting import DEADLINE, stays_true, wait_until


def start(smm, folder):
    # Python ignores SIGXFSZ. With that inherited, a write past the limit simply fails.
    daemon = smm.daemon(folder, restore_signals=False)
    folder.wait_for_marker("smm-is-waiting")
    return daemon


def limit_file_size(daemon, size):
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_nothing_is_sent_without_its_backup(smm, folder, registry):
    daemon = start(smm, folder)
    limit_file_size(daemon, 100)
    folder.drop("a.hl7", vxu("M1"))
    folder.wait_for_marker("smm-has-problem")
    assert stays_true(lambda: not registry.requests, 0.5)
    limit_file_size(daemon, resource.RLIM_INFINITY)
    folder.wait_until_sent("a.hl7")
    assert folder.names("backup") == ["a.hl7"]
    assert folder.read("backup/a.hl7") == folder.read("sent/a.hl7") == vxu("M1")


def test_a_failure_to_store_clears_when_the_disk_is_well(smm, root, registry):
    inbox = ListeningFolder(root / "in", registry, "HTTP", inbox=True)
    daemon = start(smm, inbox)
    sender = HTTPConnection("127.0.0.1", inbox.wait_until_listening().port, DEADLINE)
    limit_file_size(daemon, 1000)
    sender.request("POST", "/", vxu("M1"))
    assert sender.getresponse().status == 503
    sender.close()
    inbox.wait_for_marker("smm-has-problem")
    assert stays_true(lambda: inbox.markers == ["smm-has-problem"], 3.5)
    limit_file_size(daemon, resource.RLIM_INFINITY)
    inbox.wait_for_marker("smm-is-waiting")
    assert inbox.received == b""


def test_outcomes_are_kept_until_they_can_be_written(smm, folder, registry):
    messages = vxus(50)
    registry.answer = replies.rejecting("M3")
    registry.stall_at("M3")
    daemon = start(smm, folder)
    folder.drop("a.hl7", *messages)
    wait_until(lambda: len(registry.requests) == 3)
    limit_file_size(daemon, 0)
    registry.release()
    folder.wait_for_marker("smm-has-problem")
    assert stays_true(lambda: len(registry.requests) < len(messages), 0.5)

    limit_file_size(daemon, resource.RLIM_INFINITY)
    folder.wait_until_sent("a.hl7")
    daemon.stop()
    assert registry.messages == messages
    assert folder.read("sent/a.hl7") == b"".join(messages)
    assert folder.read("response/a.hl7").endswith(ack("M50"))
    assert folder.read("response/a.hl7").count(b"MSA|") == len(messages)
    assert folder.rejected("a.rejected.hl7")[0] == vxu("M3")
    assert [line["ordinal"] for line in folder.history] == list(range(1, 51))
