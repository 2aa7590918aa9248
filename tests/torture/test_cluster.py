"""An origin, three workers and three broker nodes, of which one after another is killed."""

import itertools
import random
import re
import shutil
import time

import pytest

from harness import broker as rabbitmq
from harness.folder import Folder
from harness.messages import ack, control_id_of, split, vxu
from harness.mllp import MllpRegistry, frame
from harness.waiting import wait_until

from .flow_checker import check_outcomes

MESSAGES = 50_000
PATIENTS = 200
WORKERS = 3
FAULTS = ["kill_leader", "kill_worker", "kill_origin", "kill_follower", "wipe_worker"] * 4
REGISTRY_SECONDS = 0.002
PATIENCE = 600


def patient_of(control_id):
    return control_id.partition("-")[0]


def is_refused(message):
    return control_id_of(message).endswith("77")


def reply_to(message):
    return ack(control_id_of(message), "AE" if is_refused(message) else "AA")


def check_arrivals(sent, arrived):
    """Every message has arrived, and each patient's first arrivals are in the order sent.

    Returns the repeats, and those of them that came after a later message of the same patient.
    """
    first = list(dict.fromkeys(arrived))
    assert not set(sent) ^ set(first), "lost, or never sent"
    assert sorted(first, key=patient_of) == sorted(sent, key=patient_of), "out of order"
    place = {control_id: number for number, control_id in enumerate(sent)}
    latest, late = {}, 0
    for control_id in arrived:
        patient = patient_of(control_id)
        latest[patient] = max(latest.get(patient, 0), place[control_id])
        late += place[control_id] < latest[patient]
    return len(arrived) - len(first), late


class Cluster:
    """Each worker prefers another node. The origin is the last of `folders` and `processes`."""

    def __init__(self, smm, broker, root, registry, chance):
        self.smm, self.broker, self.root = smm, broker, root
        self.registry, self.chance = registry, chance
        self.origin = Folder(root / "origin", registry, {
            "Type": "AMQP", "URL": broker.url, "Queue": "registry", "User Id": None,
            "Password": None})
        self.folders = [*map(self._new_worker, range(WORKERS)), self.origin]
        self.processes = list(map(smm.daemon, self.folders))
        wait_until(lambda: all("taking requests" in each.log for each in self.folders[:WORKERS]))
        self._arrived, self._seen = set(), 0

    def _new_worker(self, number):
        urls = [node.url for node in self.broker.nodes]
        return self.registry.folder(self.root / f"worker{number}", {
            "Source": "AMQP", "Source URL": ", ".join(urls[number:] + urls[:number]),
            "Source Queue": "registry", "Concurrency": 4})

    @property
    def arrived(self):
        """How many different messages."""
        new = self.registry.requests[self._seen:]
        self._seen += len(new)
        self._arrived.update(request.control_id for request in new)
        return len(self._arrived)

    @property
    def logs(self):
        return "".join(folder.log for folder in self.folders)

    def wait_for(self, count):
        wait_until(lambda: self.arrived >= count, PATIENCE)

    def _restart(self, number):
        self.processes[number] = self.smm.daemon(self.folders[number])

    def plan(self, fault):
        """The pair (strike, mend). Asking for a leader is slow, so that is done beforehand."""
        if fault in ("kill_leader", "kill_follower"):
            leader = wait_until(lambda: self.broker.leader_of("registry.0"))
            node = leader if fault == "kill_leader" else self.chance.choice(
                [node for node in self.broker.nodes if node is not leader])
            return node.kill, node.start
        number = WORKERS if fault == "kill_origin" else self.chance.randrange(WORKERS)

        def wipe():
            shutil.rmtree(self.folders[number].path)
            self._new_worker(number)
            self._restart(number)

        return (self.processes[number].kill,
                wipe if fault == "wipe_worker" else lambda: self._restart(number))

    def requests_on_broker(self):
        """Dead letters too."""
        rows = self.broker.running[0].control("list_queues", "name", "messages")
        return sum(map(int, re.findall(r"^registry\.\w+\t(\d+)$", rows, re.MULTILINE)))


@pytest.fixture
def cluster(full_size_only, smm, root, authority):
    if not rabbitmq.IS_INSTALLED:
        pytest.skip("needs rabbitmq-server and python3-pika")
    registry = MllpRegistry(authority)
    registry.answer = lambda request: [REGISTRY_SECONDS, frame(reply_to(request.message))]
    with rabbitmq.Broker(nodes=3) as broker:
        yield Cluster(smm, broker, root, registry, random.Random(MESSAGES))
    registry.close()


def test_a_cluster_under_fire(cluster, count):
    origin, chance = cluster.origin, cluster.chance
    patients = [f"P{chance.randrange(PATIENTS)}" for _ in range(MESSAGES)]
    messages = [vxu(f"{patient}-{number}", patient=patient)
                for number, patient in enumerate(patients)]
    share = MESSAGES // len(FAULTS)
    files = {f"{start:06}.hl7": messages[start:start + share]
             for start in range(0, MESSAGES, share)}

    for fault, name, before in zip(FAULTS, files, itertools.count(0, share)):
        strike, mend = cluster.plan(fault)
        origin.drop(name, *files[name])
        cluster.wait_for(before + chance.randint(1, share // 4))
        strike()
        struck_at = time.monotonic()
        count(f"faults: {fault.replace('_', ' ')}")
        count("faults with messages on their way", int(cluster.arrived < before + share))
        # The others must finish the file without it. Only the origin has no stand-in.
        if fault != "kill_origin":
            cluster.wait_for(before + share)
        assert "turns messages down" not in cluster.logs, "a new leader was not found"
        print(f"{fault}: down for {time.monotonic() - struck_at:.0f} s")
        mend()

    wait_until(lambda: not any((origin.request / name).exists() for name in files), PATIENCE)
    # A second copy of a request may still be on its way, and counts too.
    wait_until(lambda: cluster.requests_on_broker() == 0)
    assert all(process.running for process in cluster.processes)
    repeats, late = check_arrivals(list(map(control_id_of, messages)),
                                   cluster.registry.control_ids)
    assert set(cluster.registry.messages) == set(messages)
    count("messages", MESSAGES)
    count("duplicates at the destination", repeats)
    count("duplicates that came after a later message of their patient", late)
    assert {name: split(origin.read(f"sent/{name}")) for name in files} == files
    check_outcomes(origin, messages, is_refused, reply_to)


@pytest.mark.parametrize("arrived, verdict", [
    ("B-2 A-1 A-3", (0, 0)),
    ("A-1 A-1 B-2 A-3 A-1 A-3", (3, 1)),
    ("A-1 A-3", "lost"),
    ("A-3 A-1 A-3 B-2", "out of order"),
])
def test_the_check_of_arrivals(arrived, verdict):
    sent = ["A-1", "B-2", "A-3"]
    if isinstance(verdict, tuple):
        assert check_arrivals(sent, arrived.split()) == verdict
    else:
        with pytest.raises(AssertionError, match=verdict):
            check_arrivals(sent, arrived.split())
