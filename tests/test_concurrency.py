"""Many messages may be in flight, yet each patient's keep their order, as do all the outputs."""

import itertools
import random
import threading
import time

import pytest

from harness import replies
from harness.fleet import Fleet
from harness.messages import ack, control_id_of, qbp, vxu, vxus
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM, TRY_LATER
from harness.replies import failing
from harness.waiting import DEADLINE, stays_true, wait_until

LANES = 8
A_MOMENT = 0.3
DOWN = replies.web_page(503)


class Traffic:
    """Stands before a registry's answers: records what is in flight, and holds back what it is
    told to. A message has left before its answer is written, so any overlap is smm's doing."""

    def __init__(self, registry):
        self.answer = replies.accept
        self.arrivals = []  # each control id, and the others that were then in flight
        self._in_flight = set()
        self._is_held = lambda control_id: False
        self._changed = threading.Condition()
        registry.answer = self._pass

    def hold(self, *control_ids):
        """Holds these and lets all others go."""
        self._hold_if(lambda control_id: control_id in control_ids)

    def hold_all(self, but=()):
        self._hold_if(lambda control_id: control_id not in but)

    def release(self):
        self.hold()

    def comes_to_rest_with(self, *control_ids):
        wait_until(lambda: self.in_flight >= set(control_ids))
        return stays_true(lambda: self.in_flight == set(control_ids), A_MOMENT)

    @property
    def in_flight(self):
        with self._changed:
            return set(self._in_flight)

    @property
    def most_in_flight(self):
        return max(len(others) + 1 for _, others in self.arrivals)

    def _hold_if(self, is_held):
        with self._changed:
            self._is_held = is_held
            self._changed.notify_all()

    def _pass(self, request):
        name = request.control_id
        with self._changed:
            self.arrivals.append((name, set(self._in_flight)))
            self._in_flight.add(name)
            self._changed.wait_for(lambda: not self._is_held(name), DEADLINE)
        reply = self.answer(request)
        with self._changed:
            self._in_flight.discard(name)
        return reply


@pytest.fixture
def traffic(folder, registry, smm):
    folder.configure({"Concurrency": LANES, "Retry Schedule": "10ms"})
    traffic = Traffic(registry)
    yield traffic
    traffic.release()


def names(count):
    return [control_id_of(message) for message in vxus(count)]


def start_once(smm, folder):
    return smm.start("run", "--once", folder)


def filed(folder):
    return [line["control_id"] for line in folder.history]


@pytest.mark.parametrize("setting, lanes", [(None, 1), (3, 3), (64, 64)])
def test_so_many_are_in_flight_and_never_more(smm, folder, registry, traffic, setting, lanes):
    folder.configure({"Concurrency": setting})
    folder.drop("a.hl7", *vxus(lanes + 20))
    traffic.hold_all()
    run = start_once(smm, folder)
    assert traffic.comes_to_rest_with(*names(lanes))
    traffic.hold_all(but=["M1"])
    assert traffic.comes_to_rest_with(*names(lanes + 1)[1:])
    traffic.release()
    assert run.wait().status == ALL_ACCEPTED
    assert traffic.most_in_flight == lanes
    assert sorted(registry.control_ids) == sorted(names(lanes + 20))


def test_a_patients_messages_go_one_at_a_time_across_files(smm, folder, traffic):
    folder.drop("a.hl7", vxu("A1", patient="A"), vxu("A2", patient="A"), vxu("B1", patient="B"))
    folder.drop("b.hl7", vxu("B2", patient="B"), vxu("A3", patient="A"), vxu("C1", patient="C"))
    traffic.hold_all()
    run = start_once(smm, folder)
    assert traffic.comes_to_rest_with("A1", "B1", "C1")
    traffic.hold_all(but=["A1", "B1"])
    assert traffic.comes_to_rest_with("A2", "B2", "C1")
    traffic.release()
    assert run.wait().status == ALL_ACCEPTED


def test_a_patients_order_lasts_through_retries_and_restarts(smm, folder, registry, traffic):
    folder.drop("a.hl7", vxu("A1", patient="A"), vxu("M1"))
    folder.drop("b.hl7", vxu("A2", patient="A"), vxu("M2"))
    traffic.answer = failing("A1")
    traffic.hold("A1")
    run = start_once(smm, folder)
    wait_until(lambda: len(registry.requests) == 3)
    traffic.release()
    assert run.wait().status == TRY_LATER

    daemon = smm.daemon(folder)
    wait_until(lambda: registry.control_ids.count("A1") >= 4)
    daemon.kill()
    traffic.answer = replies.accept
    assert smm.once(folder).status == ALL_ACCEPTED
    assert set(registry.control_ids[3:-1]) == {"A1"} and registry.control_ids[-1] == "A2"
    assert filed(folder) == ["A1", "M1", "A2", "M2"]


def test_a_retry_does_not_put_a_later_file_first(smm, folder, registry, traffic):
    folder.drop("m.hl7", vxu("A1", patient="A"), vxu("M1"))
    traffic.hold("A1")
    daemon = smm.daemon(folder)
    wait_until(lambda: len(registry.requests) == 2)
    folder.drop("a.hl7", vxu("M2"), vxu("A2", patient="A"))
    wait_until(lambda: "M2" in registry.control_ids)
    traffic.answer = failing("A1")
    traffic.release()
    wait_until(lambda: registry.control_ids.count("A1") >= 3 or "A2" in registry.control_ids)
    daemon.stop()
    traffic.answer = replies.accept
    assert smm.once(folder).status == ALL_ACCEPTED
    assert [name for name in registry.control_ids if name.startswith("A")][-1] == "A2"
    assert filed(folder) == ["A1", "M1", "M2", "A2"]


def test_a_file_that_comes_later_gets_a_free_lane(smm, folder, traffic):
    folder.drop("a.hl7", vxu("M1"))
    traffic.hold_all()
    smm.daemon(folder)
    wait_until(lambda: traffic.in_flight)
    folder.drop("b.hl7", vxu("M2"))
    assert traffic.comes_to_rest_with("M1", "M2")


def test_a_message_without_a_key_waits_for_all_and_holds_all(smm, folder, traffic):
    folder.drop("a.hl7", vxu("M1"), vxu("M2"))
    folder.drop("b.hl7", qbp("Q1"), qbp("Q2"), vxu("M3"), vxu("M4"))
    traffic.hold("M1", "Q1", "M3", "M4")
    run = start_once(smm, folder)
    wait_until(lambda: len(traffic.arrivals) >= 2 and "M2" not in traffic.in_flight)
    assert traffic.comes_to_rest_with("M1")
    traffic.hold("Q1", "M3", "M4")
    assert traffic.comes_to_rest_with("Q1")
    traffic.hold("M3", "M4")
    assert traffic.comes_to_rest_with("M3", "M4")
    traffic.release()
    assert run.wait().status == ALL_ACCEPTED
    assert traffic.arrivals[2:4] == [("Q1", set()), ("Q2", set())]


def test_outputs_keep_file_order_when_answers_come_backwards(smm, folder, traffic):
    messages, order, refused = vxus(LANES), names(LANES), ("M2", "M3", "M7")
    folder.drop("a.hl7", *messages)
    traffic.answer = replies.rejecting(*refused)
    traffic.hold_all()
    run = start_once(smm, folder)
    for left in range(LANES, 0, -1):
        traffic.hold(*order[:left])
        wait_until(lambda: traffic.in_flight == set(order[:left]))
    assert stays_true(lambda: not folder.read("sent/a.hl7") and not folder.history, A_MOMENT)
    traffic.release()

    assert run.wait().status == REJECTED_OR_HELD
    assert folder.read("sent/a.hl7") == b"".join(messages)
    assert folder.read("response/a.hl7") == b"".join(
        ack(name, "AE", "Date of birth is not valid") if name in refused else ack(name)
        for name in order
    )
    assert folder.rejected("a.rejected.hl7")[0] == b"".join(map(vxu, refused))
    assert filed(folder) == order


def overtake_until_the_window_is_full(smm, folder, registry, traffic):
    """Leaves STUCK in flight before 12 MB of others. Returns how many others there are."""
    others = [vxu(name, "NTE|1||" + "x" * 200_000) for name in names(60)]
    folder.drop("a.hl7", vxu("STUCK"), *others)
    traffic.hold("STUCK")
    smm.daemon(folder)
    wait_until(lambda: len(registry.requests) > LANES)
    wait_until(lambda: stays_true(lambda seen=len(registry.requests): (
        len(registry.requests) == seen), 2 * A_MOMENT))
    return len(others)


def test_smm_stops_reading_ahead_of_a_stuck_message(smm, folder, registry, traffic):
    others = overtake_until_the_window_is_full(smm, folder, registry, traffic)
    assert sum(map(len, registry.messages)) < 7 * 2**20
    traffic.release()
    folder.wait_until_sent("a.hl7")
    assert filed(folder) == ["STUCK", *names(others)]
    assert len(registry.requests) == 1 + others


def test_one_probe_goes_until_the_destination_is_back(smm, folder, registry, traffic):
    folder.drop("a.hl7", *vxus(2 * LANES))
    traffic.answer = lambda request: DOWN
    traffic.hold_all()
    run = start_once(smm, folder)
    wait_until(lambda: len(traffic.in_flight) == LANES)
    traffic.release()
    assert run.wait().status == TRY_LATER
    smm.daemon(folder)
    wait_until(lambda: len(traffic.arrivals) >= LANES + 5)
    traffic.hold_all()
    assert traffic.comes_to_rest_with("M1")
    assert all(arrival == ("M1", set()) for arrival in traffic.arrivals[LANES:])

    traffic.answer = replies.accept
    traffic.hold_all(but=["M1"])
    assert traffic.comes_to_rest_with(*names(LANES + 1)[1:])


def assert_set_aside(folder, name):
    folder.wait_until_sent("a.hl7")
    messages, comments = folder.rejected("a.rejected.hl7")
    assert messages == vxu(name) and "may have been delivered" in comments


def test_a_message_that_always_fails_is_set_aside(smm, folder, registry, traffic):
    folder.drop("a.hl7", vxu("BAD"), *(vxu(name, patient="A") for name in names(3)))
    traffic.answer = failing("BAD", reply=replies.fault())
    traffic.hold("M1")
    smm.daemon(folder)
    wait_until(lambda: "BAD" in registry.control_ids and traffic.comes_to_rest_with("M1"))
    traffic.release()
    assert_set_aside(folder, "BAD")
    assert filed(folder) == ["BAD", *names(3)]


def test_overtaken_by_all_it_waits_for_the_next_file_to_probe(smm, folder, registry, traffic):
    folder.drop("a.hl7", vxu("BAD"), *vxus(3))
    traffic.answer = failing("BAD", reply=replies.fault())
    traffic.hold("BAD")
    smm.daemon(folder)
    wait_until(lambda: len(registry.requests) == 4)
    traffic.release()
    wait_until(lambda: registry.control_ids.count("BAD") > 6)
    assert folder.history == []
    folder.drop("b.hl7", vxu("PROBE"))
    assert_set_aside(folder, "BAD")


def test_it_is_set_aside_although_the_window_filled_behind_it(smm, folder, registry, traffic):
    traffic.answer = failing("STUCK", reply=replies.fault())
    overtake_until_the_window_is_full(smm, folder, registry, traffic)
    traffic.release()
    assert_set_aside(folder, "STUCK")


def test_bad_values_are_faults(root, authority):
    cases = [("Concurrency", value) for value in ("0", "65", "-1", "1.5", "many", "8 lanes")]
    cases += [("Rate Limit", value) for value in ("20", "0/s", "-1/s", "20/x", "1/2d", "fast")]
    fleet = Fleet(root, authority)
    for key, value in cases:
        fleet.add((key, value), {key: value}, DOWN, vxu("M1"))
    assert fleet.run().status == SETUP_PROBLEM
    assert fleet.service.requests == []
    for (key, _), folder in fleet.folders.items():
        assert folder.markers == ["smm-has-setup-problem"]
        assert key in folder.log and "must be a" in folder.log


@pytest.mark.parametrize("seed", range(2))
def test_order_survives_random_failures_and_delays(smm, folder, registry, traffic, seed):
    chance = random.Random(seed)
    keys = {name: chance.choice([None, *"ABCDEFGHIJKL" * 2]) for name in names(200)}
    messages = [vxu(name, patient=key) if key else qbp(name) for name, key in keys.items()]
    refused = {name for name in keys if chance.random() < 0.1}
    failures = {name: chance.choices([DOWN, replies.fault()], k=chance.choice([0] * 20 + [1, 3]))
                for name in keys}
    tries = {name: len(failures[name]) + 1 for name in keys}
    delays = {name: chance.choice([0, 0, 0.001, 0.005, 0.03]) for name in keys}

    def answer(request):
        time.sleep(delays[request.control_id])
        due = failures[request.control_id]
        return due.pop() if due else replies.rejecting(*refused)(request)

    def conflict(one, other):
        return keys[one] == keys[other] or None in (keys[one], keys[other])

    traffic.answer = answer
    cuts = [0, *sorted(chance.sample(range(1, len(messages)), 12)), len(messages)]
    files = {f"{start:03}.hl7": messages[start:end] for start, end in itertools.pairwise(cuts)}
    for name, content in files.items():
        folder.drop(name, *content)
    smm.daemon(folder)
    folder.wait_until_sent(*files)

    assert 1 < traffic.most_in_flight <= LANES
    for name, others in traffic.arrivals:
        assert not any(conflict(name, other) for other in others), f"{name} flew with {others}"
    arrived, place = registry.control_ids, {name: index for index, name in enumerate(keys)}
    for earlier, later in itertools.combinations(arrived, 2):
        assert place[earlier] <= place[later] or not conflict(earlier, later), (earlier, later)
    assert {name: arrived.count(name) for name in keys} == tries
    assert [(line["control_id"], line["verdict"]) for line in folder.history] == [
        (name, "rejected" if name in refused else "accepted") for name in keys
    ]
    for name, content in files.items():
        assert folder.read(f"sent/{name}") == b"".join(content)
