"""The features together, at three sites, of which one after another is killed or loses power:

    MLLP -> route -> link    =>    link -> RabbitMQ    =>    rules -> SOAP, with Concurrency
"""

import contextlib
import random
import re
import signal
import time
import uuid

import pytest

from harness import replies
from harness.bringers import MllpSender
from harness.messages import control_id_of, vxu
from harness.ports import free_port
from harness.registry import Registry
from harness.senders import NO_DESTINATION
from harness.sites import LOGIN, SECRET, SITE
from harness.waiting import wait_until

from .disk_mounts import Ext4
from .flow_checker import End
from .flow_run import FlowRun
from .flows import BRISK, Link, Root
from .test_power_cuts import MOUNT_OPTIONS

pytestmark = pytest.mark.xdist_group("broker")

SITES = ["root", "far", "worker"]
ENTRY, FAR, WORKER = range(3)
PATIENTS = 7
AS_GIVEN, AS_SENT = b"|EHR|CLINIC|", b"|EHR|FAC001|"


def patient_of(message):
    return re.search(rb"PID\|1\|\|(\w+)", message)[1]


class Chain(Link):
    burst = 20
    new_registry = Registry

    def message(self, number):
        return vxu(f"M{number}", patient=f"P{random.Random(number).randrange(PATIENTS)}")

    def build(self):
        self.roots = [Root(self.roots[0].path.with_name(name)) for name in SITES]
        address = f"127.0.0.1:{free_port()}"
        broker, queue = self.fixture("broker").url, f"q{uuid.uuid4().hex[:8]}"
        own = NO_DESTINATION | BRISK

        self.router("hub", self.listening("MLLP", MllpSender), "MSH-9.1 = VXU -> ../out")
        self.near = self.folder("out", own | {
            "Type": "SMM", "URL": f"smm://{address}", "User Id": SITE, "Password": SECRET,
            "Batch Size": 20})
        far = self.folder("in", own | LOGIN | {
            "Source": "SMM", "Listen": address, "Type": "AMQP", "URL": broker, "Queue": queue,
            "Partitions": 4}, FAR)
        self.folder("worker", {
            "Source": "AMQP", "Source URL": broker, "Source Queue": queue, "Partitions": 4,
            "Concurrency": 4, "Custom Transformations": "\n+ MSH-4=[FACILITYID]"}, WORKER)

        self.end(self.near, "sent")
        self.end(far, "sent")
        self._ends.append(lambda: End(
            "the registry", [each.replace(AS_SENT, AS_GIVEN) for each in self.registry.messages],
            is_peer=True, keeps_order_within=patient_of))
        self.registry.answer = self._answer
        self.registry.listen()

    def is_refused(self, message):
        return control_id_of(message).endswith("1")

    def _answer(self, request):
        """Takes more time over some, so that lanes overtake each other."""
        time.sleep(random.Random(request.control_id).choice([0, 0, 0.002, 0.01]))
        return replies.returning(self.reply_to(request.message))

    def check(self, resends):
        counts = super().check(resends)
        assert self.registry.errors == []
        assert all(AS_SENT in message for message in self.registry.messages)
        return counts


def check_rejections_show_at_the_entry(smm, chain):
    """Returns how many there are."""
    given = [message for account in chain.accounts for message in account.messages]
    refused = list(map(control_id_of, filter(chain.is_refused, given)))
    for control_id in refused:
        found = smm.run("find", control_id, chain.roots[ENTRY]).stdout
        assert re.findall(r"^ *(?:-> )?(\w[\w ]*) at \d", found, re.M) == ["passed on", "rejected"]
        assert chain.reason in found and str(chain.near.path) in found
    counted = smm.run("rejects", chain.roots[ENTRY]).stdout
    assert counted.startswith(f"Rejected: {len(refused)} messages\n")
    assert f"{chain.reason}, {len(refused)} messages\n" in counted
    return len(refused)


def wait_for_a_moment(chain, chance):
    """Some moments come as the messages set out, and others as they arrive or are answered."""
    goal = len(chain.registry.requests) + chance.randrange(2 * chain.burst)
    chain.give(chain.burst)
    if chance.random() < 1 / 2:
        wait_until(lambda: len(chain.registry.requests) >= goal)
    time.sleep(chance.uniform(0, chance.choice([0.02, 0.3])))


@pytest.fixture
def strike_each_site(request, smm, scratch, count):
    """Has strike(run, site, chance) done to each site so many times, while the others go on."""
    def play(strike, times, what, disks=()):
        chance = random.Random(what)
        with contextlib.closing(FlowRun(Chain(scratch, request.getfixturevalue))) as run:
            chain = run.flow
            for disk in disks:
                disk.sync()  # the configs
            run.start()
            for site in chance.sample(times * [ENTRY, FAR, WORKER], 3 * times):
                wait_for_a_moment(chain, chance)
                count(what)
                count(f"{what} with messages on their way", int(not chain.is_through))
                strike(run, site, chance)
            run.wait_until_through()
            for name, number in run.finish(resends=None).items():
                count(name, number)
            count("rejections found", check_rejections_show_at_the_entry(smm, chain))

    return play


def test_a_chain_killed_at_random_moments(strike_each_site, size):
    strike_each_site(lambda run, site, _: run.kill_and_restart(site), size(1, 40), "kills")


def test_a_chain_through_power_cuts(full_size_only, strike_each_site, scratch):
    def cut_power(run, site, chance):
        run.daemons[site].signal(signal.SIGSTOP)
        disks[site].cut_power()
        run.daemons[site].kill()
        disks[site].unmount()
        disks[site].mount(chance.choice(MOUNT_OPTIONS))
        run.kill_and_restart(site)

    with contextlib.ExitStack() as stack:
        disks = [stack.enter_context(Ext4(scratch / f"{name}.img", scratch / name, 64, 16384))
                 for name in SITES]
        strike_each_site(cut_power, 15, "cuts", disks)
