"""Type: AMQP and Source: AMQP, against one real RabbitMQ, with pika on either side."""

import contextlib
import itertools
import shutil
import signal
import threading
import uuid

import pytest

from harness import broker as rabbitmq
from harness import replies
from harness.bad_line import BadLine
from harness.broker import LARGEST_MESSAGE, PASSWORD, USER, pika
from harness.certificates import Authority
from harness.folder import Folder
from harness.messages import ack, control_id_of, split, vxu, vxus
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM, TRY_LATER
from harness.waiting import BRIEF, wait_until

pytestmark = pytest.mark.xdist_group("broker")

# RabbitMQ 4 drops a message that is given back over 20 times. Debian's has no such limit to pass.
GIVEN_BACK = 23 if rabbitmq.IS_CHOSEN else 3


class Site:
    """Makes the folders of one queue, and looks at that with pika."""

    def __init__(self, broker, root, registry):
        self.broker, self.root, self.registry = broker, root, registry
        self.queue = f"q{uuid.uuid4().hex[:8]}"
        self.partitions = 2
        self.connection = broker.connect()
        self._open_channel()

    def _open_channel(self):
        self.channel = self.connection.channel()
        self.channel.confirm_delivery()  # so that what is posted is there

    def origin(self, settings=None, name="origin"):
        return Folder(self.root / name, self.registry, {
            "Type": "AMQP", "URL": self.broker.url, "Queue": self.queue, "User Id": None,
            "Password": None, "Partitions": self.partitions} | (settings or {}))

    def worker(self, settings=None, name="worker", registry=None):
        return Folder(self.root / name, registry or self.registry, {
            "Source": "AMQP", "Source URL": self.broker.url, "Source Queue": self.queue,
            "Partitions": self.partitions} | (settings or {}))

    def depth(self, queue):
        try:
            return self.channel.queue_declare(queue, passive=True).method.message_count
        except pika.exceptions.ChannelClosedByBroker:
            self._open_channel()
            return 0

    def waiting(self):
        return sum(self.depth(f"{self.queue}.{i}") for i in range(self.partitions))

    def take(self, queue, count):
        """As (properties, body)."""
        taken = []
        wait_until(lambda: self.depth(queue) >= count)
        for method, properties, body in self.channel.consume(queue):
            self.channel.basic_ack(method.delivery_tag)
            taken.append((properties, body))
            if len(taken) == count:
                self.channel.cancel()
                return taken

    def post(self, queue, body, **properties):
        self.channel.basic_publish("", queue, body, pika.BasicProperties(**properties))


@pytest.fixture
def site(broker, root, registry):
    made = Site(broker, root, registry)
    yield made
    made.connection.close()


def visits(patients, each):
    return [vxu(f"P{p}V{v}", patient=f"P{p}") for v in range(each) for p in range(patients)]


def assert_in_order(control_ids, messages):
    """Each came, and none for the first time before an earlier one of its patient."""
    def patient(control_id):
        return control_id.split("V")[0]
    assert sorted(dict.fromkeys(control_ids), key=patient) == sorted(
        map(control_id_of, messages), key=patient)


def test_the_origins_files_read_as_if_it_had_sent_directly(smm, site, registry, folder):
    def answer(request):
        if request.control_id == "M3":
            return replies.returning(ack("M3") + vxu("U1"))
        return replies.rejecting("M2")(request)
    registry.answer = answer
    site.partitions = None
    origin, worker = site.origin(), site.worker()
    smm.daemon(worker)
    for each in origin, folder:
        each.drop("a.hl7", *vxus(3), vxu("M4", name="Zoë"))
        assert smm.once(each).status == REJECTED_OR_HELD
    for name in "sent/a.hl7", "response/a.hl7", "update/a.hl7", "request/a.rejected.hl7":
        assert origin.read(name) == folder.read(name) != b""
    assert len(registry.requests) == 8
    assert PASSWORD not in origin.log + worker.log + smm.run("status", "--json", site.root).stdout


def test_a_request_is_persistent_and_names_a_lasting_reply_queue(smm, site):
    """The replies come while the origin is down, twice, and its folder is renamed meanwhile."""
    site.partitions = 1
    origin = site.origin()
    origin.drop("a.hl7", *vxus(3))
    daemon = smm.daemon(origin)
    requests = site.take(site.queue, 3)
    daemon.stop()
    assert [body for _, body in requests] == vxus(3)
    assert {properties.delivery_mode for properties, _ in requests} == {2}
    answers = {"M1": ack("M1"), "M2": ack("M2", "AR", "No such clinic"), "M3": ack("M3")}
    site.post(requests[0][0].reply_to, b"stray", correlation_id="of nobody")
    for properties, body in 2 * requests[::-1]:
        site.post(properties.reply_to, answers[control_id_of(body)],
                  correlation_id=properties.correlation_id)
    origin.path = origin.path.rename(site.root / "renamed")
    origin.request = origin / "request"
    assert smm.once(origin).status == REJECTED_OR_HELD
    assert origin.read("response/a.hl7") == b"".join(answers.values())
    assert "No such clinic" in origin.rejected("a.rejected.hl7")[1]
    assert "for want of a request's correlation id: 1;" in origin.log
    [(properties, body)] = site.take(f"{site.queue}.dead", 1)
    assert body == b"stray" and "correlation id" in properties.headers["smm-dead-reason"]
    assert site.depth(site.queue) == 0


def test_a_copied_folder_gets_its_own_reply_queue_and_asks_again(smm, site):
    site.partitions = 1
    origin = site.origin()
    origin.drop("a.hl7", vxu("M1"))
    daemon = smm.daemon(origin)
    ((first, _),) = site.take(site.queue, 1)
    origin.configure({"Timeout": "400ms"})
    wait_until(lambda: "overdue" in origin.log)
    wait_until(lambda: "overdue" in smm.run("status", origin).stdout)
    daemon.stop()
    origin.configure({"Timeout": None})
    smm.daemon(shutil.copytree(origin, site.root / "copy"))
    ((second, _),) = site.take(site.queue, 1)
    assert second.correlation_id == first.correlation_id and second.reply_to != first.reply_to


def test_a_pika_client_gets_the_same_answer_twice_for_one_sending(smm, site, registry):
    site.partitions = 1
    site.channel.queue_declare(site.queue, durable=True)
    mine = site.channel.queue_declare("", exclusive=True).method.queue
    worker = site.worker()
    for _ in range(2):
        site.post(site.queue, vxu("M1"), correlation_id="c1", reply_to=mine)
        assert smm.once(worker).status == ALL_ACCEPTED
        ((properties, body),) = site.take(mine, 1)
        assert (properties.correlation_id, body) == ("c1", ack("M1"))
        assert properties.headers["smm-verdict"] == "accepted"
    assert registry.control_ids == ["M1"]


def test_headers_nested_as_deep_as_a_frame_allows_are_survived(smm, site, registry):
    class Nested(pika.BasicProperties):
        def encode(self):
            sizes = range(130_000, -1, -5)
            table = b"\1h" + b"".join(b"A" + size.to_bytes(4, "big") for size in sizes)
            return [self.FLAG_HEADERS.to_bytes(2, "big"), len(table).to_bytes(4, "big"), table]

    site.partitions = 1
    site.channel.queue_declare(site.queue, durable=True)
    site.channel.basic_publish("", site.queue, vxu("M1"), Nested())
    assert smm.once(site.worker()).status == ALL_ACCEPTED
    assert registry.control_ids == ["M1"]


def test_an_outage_gives_everything_back_in_order_and_dead_letters_nothing(smm, site, registry):
    messages, failures, passed = visits(5, 20), itertools.count(), []

    def answer(request):
        if len(passed) == 7 and next(failures) < GIVEN_BACK:
            return replies.web_page(503)
        passed.append(request.control_id)
        return replies.accept(request)
    registry.answer = answer
    origin, worker = site.origin(), site.worker({"Retry Schedule": "10ms"})
    origin.drop("a.hl7", *messages)
    smm.daemon(site.root)
    origin.wait_until_sent("a.hl7")
    assert len(passed) == len(messages)
    assert_in_order(passed, messages)
    assert origin.read("response/a.hl7") == b"".join(ack(control_id_of(m)) for m in messages)
    assert site.depth(f"{site.queue}.dead") == 0
    worker.wait_for_marker("smm-is-waiting")


@pytest.mark.skipif(not rabbitmq.IS_CHOSEN, reason="needs SMM_RABBITMQ to name RabbitMQ 4")
def test_another_programs_queue_loses_nothing_to_its_delivery_limit(smm, site, registry):
    site.partitions = 1
    site.channel.queue_declare(site.queue, durable=True, arguments={"x-queue-type": "quorum"})
    site.post(site.queue, vxu("M1"))
    registry.answer = lambda request: replies.web_page(503)
    smm.daemon(site.worker({"Retry Schedule": "10ms"}))
    assert site.take(f"{site.queue}.dead", 1)[0][1] == vxu("M1")
    assert len(registry.requests) >= 20


def test_a_single_run_gives_back_what_it_cannot_send(smm, site, registry):
    origin, worker = site.origin({"Reply": "none"}), site.worker()
    origin.drop("a.hl7", *vxus(5))
    assert smm.once(origin).status == ALL_ACCEPTED
    registry.answer_first(replies.web_page(503))
    assert smm.once(worker).status == TRY_LATER
    wait_until(lambda: site.waiting() == 5)
    assert worker.names("request") == []


def test_a_message_that_always_draws_a_fault_does_not_hold_up_the_rest(smm, site, registry):
    site.partitions = 1
    registry.answer = replies.failing("M1", reply=replies.fault())
    origin = site.origin()
    site.worker({"Retry Schedule": "10ms"})
    origin.drop("a.hl7", *vxus(3))
    smm.daemon(site.root)
    origin.wait_until_sent("a.hl7")
    assert origin.rejected("a.rejected.hl7")[0] == vxu("M1")


def test_workers_share_and_take_over(smm, site, registry, new_registry):
    messages, passed, other = visits(8, 40), [], new_registry()
    pause = threading.Event()

    def answer(request):
        passed.append(request.control_id)
        pause.wait(0.03)
        return replies.accept(request)
    registry.answer = other.answer = answer
    origin, first, second = site.origin(), site.worker(), site.worker(name="w2", registry=other)
    origin.drop("a.hl7", *messages)
    smm.daemon(origin)
    leaving = smm.daemon(first)
    wait_until(lambda: len(registry.requests) > 3)
    dying = smm.daemon(second)
    wait_until(lambda: len(other.requests) > 3)
    leaving.stop()
    dying.stop()
    assert len(passed) == len(set(passed)) < len(messages)

    dying, count = smm.daemon(second), len(passed)
    wait_until(lambda: len(passed) > count + 3)
    dying.kill()
    pause.set()
    smm.daemon(first)
    origin.wait_until_sent("a.hl7")
    assert_in_order(passed, messages)
    assert len(split(origin.read("response/a.hl7"))) == len(messages)

    # What it held when it died has been sent by the other, so it must not send that now.
    count = len(passed)
    assert smm.once(second).status == ALL_ACCEPTED
    assert len(passed) == count and second.names("request") == []


def test_status_shows_the_depth_and_the_consumers(smm, site):
    def queue_as_seen_by(folder):
        seen = smm.facts(folder)["readings"].get("queue", {}).get(site.queue, {})
        return seen.get("depth"), seen.get("consumers")

    origin = site.origin()
    origin.drop("a.hl7", *vxus(5))
    smm.daemon(origin)
    wait_until(lambda: queue_as_seen_by(origin) == (5, 0))
    worker = site.worker()
    smm.daemon(worker)
    wait_until(lambda: queue_as_seen_by(worker) == (0, site.partitions))


def test_a_worker_that_loses_its_connection_moves_to_the_next_node(smm, site, registry, broker):
    messages = visits(2, 10)
    with contextlib.closing(BadLine(broker.nodes[0].port)) as relay:
        urls = f"amqp://{USER}:{PASSWORD}@127.0.0.1:{relay.port}, {broker.url}"
        origin = site.origin({"URL": urls, "Retry Schedule": "1h"})
        worker = site.worker({"Source URL": urls, "Retry Schedule": "1h"})
        registry.stall_at("P0V2")
        origin.drop("a.hl7", *messages)
        smm.daemon(site.root)
        wait_until(lambda: "P0V2" in registry.control_ids)
    wait_until(lambda: "connecting again" in worker.log)
    registry.release()
    origin.wait_until_sent("a.hl7")
    assert len(registry.requests) == len(messages)
    assert_in_order(registry.control_ids, messages)
    assert PASSWORD not in origin.log + worker.log


def test_dead_letters_carry_their_reason_and_can_be_resent(smm, site, registry):
    origin = site.origin({"Charset": "ISO-8859-1"})
    worker = site.worker({"Charset": "KOI8-R"})
    origin.drop("a.hl7", vxu("M1", name="Zoë").decode().encode("latin-1"), vxu("M2"))
    smm.daemon(site.root)
    origin.wait_until_sent("a.hl7")
    assert "Charset" in origin.rejected("a.rejected.hl7")[1]
    site.post(f"{site.queue}.1", b"no message")
    site.post(f"{site.queue}.1", vxu("M3"), correlation_id="c3", reply_to=f"{site.queue}.gone")
    dead = f"{site.queue}.dead"
    wait_until(lambda: site.depth(dead) == 3)
    with site.connection.channel() as look:
        reasons = [look.basic_get(dead)[1].headers["smm-dead-reason"] for _ in range(3)]
    for words, reason in zip(["charset", "no HL7 message", "queue does not exist"], reasons):
        assert words in reason

    worker.configure({"Charset": "ISO-8859-1"})
    wait_until(lambda: worker.log.count("taking requests") == 2 and site.depth(dead) == 3)
    assert "2 of 3" in smm.run("resend", worker).stdout
    wait_until(lambda: registry.messages[2:] == [vxu("M1", name="Zoë")])


def test_what_has_no_route_is_a_dead_letter(smm, site):
    inbox = Folder(site.root / "inbox", site.registry, {"Type": "SOAP"})
    route = "\n+ MSH-9.1 = {} -> ../inbox"
    worker = site.worker({"Type": "ROUTE", "URL": None, "Routes": route.format("ADT")})
    site.origin({"Reply": "none"}).drop("a.hl7", vxu("M1"))
    smm.daemon(site.root)
    wait_until(lambda: site.depth(f"{site.queue}.dead") == 1)
    worker.configure({"Routes": route.format("VXU")})
    wait_until(lambda: worker.log.count("taking requests") == 2)
    assert "1 of 1" in smm.run("resend", worker).stdout
    wait_until(lambda: inbox.history)


def test_the_number_of_partitions_changes_only_when_nothing_waits(smm, site):
    origin = site.origin({"Reply": "none"})
    origin.drop("a.hl7", *vxus(8))
    assert smm.once(origin).status == ALL_ACCEPTED
    # These must never change, or a release would put a patient in another partition.
    assert [site.depth(f"{site.queue}.{i}") for i in range(2)] == [3, 5]
    origin.drop("b.hl7", vxu("N1"))
    for number in 1, 3:
        origin.configure({"Partitions": number})
        assert smm.once(origin).status == SETUP_PROBLEM
    assert "messages wait; set Partitions: 2" in smm.run("check", "--connect", origin).stdout
    assert smm.once(site.worker()).status == ALL_ACCEPTED
    assert smm.once(origin).status == ALL_ACCEPTED


def test_a_full_queue_is_try_later_and_nothing_overtakes(smm, site):
    site.partitions = 1
    limit = {"x-max-length-bytes": 950, "x-overflow": "reject-publish"}
    site.channel.queue_declare(site.queue, durable=True, arguments=limit)
    messages = [vxu("M1", "NTE|" + 100 * "x", patient="P"),
                vxu("M2", "NTE|" + 500 * "x", patient="P"),
                vxu("M3", patient="P")]
    origin = site.origin({"Reply": "none"})
    origin.drop("a.hl7", *messages)
    taken = []
    for timeout, status in (BRIEF["Timeout"], TRY_LATER), (None, ALL_ACCEPTED):
        origin.configure({"Timeout": timeout})
        assert smm.once(origin).status == status
        taken += site.take(site.queue, site.depth(site.queue))
    assert [body for _, body in taken] == messages
    assert "full" in origin.log


def test_a_reply_that_is_refused_is_published_again(smm, site, registry):
    site.partitions = 1
    limit = {"x-max-length": 1, "x-overflow": "reject-publish"}
    site.channel.queue_declare(site.queue, durable=True)
    mine = site.channel.queue_declare("", exclusive=True, arguments=limit).method.queue
    for message in vxus(2):
        site.post(site.queue, message, reply_to=mine)
    smm.daemon(site.worker({"Retry Schedule": "1h"}))
    bodies = [wait_until(lambda: site.channel.basic_get(mine, True)[2]) for _ in range(2)]
    assert bodies == [ack("M1"), ack("M2")]


def test_a_message_that_is_too_large_for_the_broker_is_rejected(smm, site):
    large = vxu("M2", "NTE|" + LARGEST_MESSAGE * "x")
    origin = site.origin({"Reply": "none"})
    origin.drop("a.hl7", vxu("M1"), large, vxu("M3"))
    assert smm.once(origin).status == REJECTED_OR_HELD
    assert origin.rejected("a.rejected.hl7")[0] == large
    assert origin.read("sent/a.hl7") == vxu("M1") + vxu("M3")


def test_an_alarm_is_try_later_and_does_not_hang_a_stop(smm, site, broker):
    origin = site.origin({"Reply": "none", "Batch Size": "4M"})
    worker = site.worker({"Retry Schedule": "1h"})
    origin.drop("a.hl7", *(vxu(f"M{n}", "NTE|" + 90_000 * "x") for n in range(60)))
    broker.nodes[0].control("set_vm_memory_high_watermark", "0")
    try:
        daemons = smm.daemon(origin), smm.daemon(worker)
        wait_until(lambda: "taking requests" in worker.log and origin.names("backup"))
        daemons[0].signal(signal.SIGTERM)
        wait_until(lambda: "alarm" in worker.log)
        worker.wait_for_marker("smm-has-problem")
        assert daemons[0].wait().status == daemons[1].stop().status == 0
        assert origin.history == []
    finally:
        broker.nodes[0].control("set_vm_memory_high_watermark", "0.4")


def test_tls_and_logins(smm, site, broker, authority, tmp_path):
    node = broker.nodes[0]
    origin = site.origin({"Reply": "none"})
    for path, name in zip(authority.issue(USER), ("client.pem", "client.key")):
        shutil.copy(path, origin / name)
    (origin / "other.pem").write_bytes(Authority(tmp_path).pem)
    certified = {"URL": f"amqps://127.0.0.1:{node.tls_port}", "CA File": "ca.pem",
                 "Client Certificate": "client.pem", "Client Key": "client.key"}
    origin.drop("a.hl7", vxu("M1"))
    for change, words in [
        ({"CA File": "other.pem"}, "not trusted"),
        ({"Client Certificate": None, "Client Key": None}, "check Client Certificate"),
        ({"URL": f"{node.url}/nowhere"}, "virtual host"),
        ({"URL": node.url.replace(PASSWORD, "wrong-word")}, "refused access"),
    ]:
        origin.configure(certified | change)
        run = smm.run("check", "--connect", origin)
        assert run.status == SETUP_PROBLEM and words in run.stdout
        assert PASSWORD not in run.stdout and "wrong-word" not in run.stdout
    assert smm.once(origin).status == SETUP_PROBLEM
    origin.configure({"URL": f"{node.url}/nowhere"})
    assert smm.once(origin).status == SETUP_PROBLEM
    assert "NOT_ALLOWED" not in origin.log and b"NOT_ALLOWED" in origin.read("smm.reply.txt")
    origin.configure(certified)
    assert smm.once(origin).status == ALL_ACCEPTED
    assert site.waiting() == 1


@pytest.mark.parametrize("settings, words", [
    ({"Queue": None}, "Queue: registry"),
    ({"Partitions": 0}, "Partitions"),
    ({"URL": f"amqp://u:{PASSWORD}@x@127.0.0.1"}, "address number 1"),
    ({"URL": f"amqp://127.0.0.1, amqp://u:1/{PASSWORD}@127.0.0.1"}, "address number 2"),
    ({"URL": "https://127.0.0.1"}, "amqps://"),
    ({"Type": "SOAP", "Queue": None, "Reply": "none"}, "Reply: none has no effect"),
    ({"Reply": "destination"}, "without a source"),
    ({"Source": "AMQP", "Max Waiting": 5}, "remove Max Waiting"),
    ({"Source": "AMQP"}, "Source URL must name"),
])
def test_a_faulty_config_is_explained(smm, site, settings, words):
    run = smm.run("check", site.origin(settings))
    assert run.status == SETUP_PROBLEM and words in run.stdout and PASSWORD not in run.stdout
