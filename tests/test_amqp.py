"""Type: AMQP and Source: AMQP, against one real RabbitMQ, with pika on either side."""

import json
import re
import signal
import time
import uuid

import pytest

from harness import broker as rabbitmq
from harness import replies
from harness.broker import PASSWORD, USER, Broker, pika
from harness.folder import Folder
from harness.messages import ack, control_id_of, split, vxu, vxus
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM, TRY_LATER, Smm
from harness.waiting import wait_until

pytestmark = pytest.mark.xdist_group("broker")

LARGEST_MESSAGE = 100_000


@pytest.fixture(scope="module")
def broker(authority, tmp_path_factory):
    probe = tmp_path_factory.mktemp("probe")
    (probe / "smm.config.txt").write_text("Type: AMQP\n")
    if not rabbitmq.IS_INSTALLED or "rabbitmq-c" in Smm().run("check", probe).stdout:
        pytest.skip("needs rabbitmq-server, python3-pika and a build with rabbitmq-c")
    with Broker(settings={"max_message_size": LARGEST_MESSAGE}, authority=authority) as running:
        yield running


class Site:
    """Makes the folders of one queue, and looks at that with pika."""

    def __init__(self, broker, root, registry):
        self.broker, self.root, self.registry = broker, root, registry
        self.queue = f"q{uuid.uuid4().hex[:8]}"
        self.partitions = 2
        self.connection = broker.connect()
        self.channel = self.connection.channel()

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
            self.channel = self.connection.channel()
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
