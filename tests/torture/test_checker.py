"""The checker passes an honest folder, and fails each doctored one."""

import shutil
from collections import Counter

import pytest

from harness.bringers import Account
from harness.messages import vxu

from .checker import Broken, Tally, check_finished
from .clinic import mixed
from .flow_checker import End, check_flow

MESSAGES = mixed(8, "M")


def edit(name, change):
    def doctor(folder):
        (path,) = folder.path.glob(name)
        path.write_bytes(change(path.read_bytes()))

    return doctor


def create(name):
    return lambda folder: (folder / name).touch()


def remove(name):
    return lambda folder: (folder / name).unlink()


def show_rejected_again(folder):
    shutil.copy(folder / "request/a.rejected.hl7", folder / "request/a(2).rejected.hl7")


# What is done to a finished folder, and what the checker must then name.
DOCTORINGS = [
    (edit("sent/a.hl7", lambda data: data.replace(MESSAGES[2], b"")), "sent/"),
    (edit("sent/a.hl7", lambda data: data + MESSAGES[-1]), "sent/"),
    (edit("sent/a.hl7", lambda data: b"".join(reversed(MESSAGES))), "sent/"),
    (edit("response/a.hl7", lambda data: data[:-1]), "response/"),
    (remove("update/a.hl7"), "update/"),
    (edit("backup/a.hl7", lambda data: data.replace(b"\r", b"\n")), "backup/"),
    (create("backup/a(2).hl7"), "strays"),
    (edit("history/*", lambda data: data + data.splitlines(True)[-1]), "history"),
    (edit("history/*", lambda data: data.replace(b'"rejected"', b'"accepted"')), "history"),
    (edit("history/*", lambda data: data + b"\0\0"), "history"),
    (remove("request/a.rejected.hl7"), "had rejected"),
    (show_rejected_again, "had rejected"),
    (edit("request/a.rejected.hl7", lambda data: data.replace(b"Wren", b"Wran")), "not rejected"),
    (edit("request/a.rejected.hl7", lambda data: data[:-9]), "not whole"),
    (create("request/.work"), "left in request/"),
    (create(".smm/1.copy"), "left in .smm/"),
    (create("smm-is-sending"), "marker"),
    (remove("smm-is-waiting"), "marker"),
]


@pytest.fixture
def finished(smm, clinic):
    clinic.drop("a.hl7", MESSAGES)
    smm.once(clinic.folder)
    assert clinic.check_finished() == Tally(accepted=7, rejected=1, waiting=0, resent=0)
    return clinic


def test_doctored_folders_fail(finished, scratch, count):
    honest = finished.folder.path
    for number, (doctor, complaint) in enumerate(DOCTORINGS):
        finished.folder.path = shutil.copytree(honest, scratch / str(number))
        finished.folder.request = finished.folder / "request"
        doctor(finished.folder)
        with pytest.raises(Broken, match=complaint):
            finished.check_finished()
        count("caught")


def test_doctored_arrivals_fail(finished):
    def check(messages, resends=0):
        received = dict.fromkeys(finished.setup.received, messages)
        return check_finished(finished.folder, finished.jobs, received, resends)

    assert check(MESSAGES[:3] + MESSAGES[2:], resends=1).resent == 1
    for messages, complaint in [
        (MESSAGES[:3] + MESSAGES[2:], "1 resent"),
        (MESSAGES[:-1], "never arrived"),
        (MESSAGES[1::-1] + MESSAGES[2:], "order"),
        (MESSAGES + [vxu("Other")], "never went in"),
    ]:
        with pytest.raises(Broken, match=complaint):
            check(messages)


def test_a_folder_in_mid_run(smm, clinic):
    clinic.drop("a.hl7", MESSAGES)
    assert clinic.check_midway() == Tally(accepted=0, rejected=0, waiting=8, resent=0)
    clinic.setup.outage_at = "M8"
    smm.once(clinic.folder)
    assert clinic.check_midway() == Tally(accepted=6, rejected=1, waiting=1, resent=0)

    for name, complaint in [("request/a.hl7", "never arrived"), ("backup/a.hl7", "backup/")]:
        hidden = (clinic.folder / name).rename(clinic.folder / "hidden")
        with pytest.raises(Broken, match=complaint):
            clinic.check_midway()
        hidden.rename(clinic.folder / name)
    edit("sent/a.hl7", lambda data: data + MESSAGES[-1])(clinic.folder)
    with pytest.raises(Broken, match="M8 is in sent/, but never arrived"):
        clinic.check_midway()


def test_only_other_patients_may_overtake_in_a_flow():
    def check(arrived):
        sent = ["A1", "B2", "A3"]
        end = End("peer", arrived.split(), is_peer=True, keeps_order_within=lambda name: name[0])
        return check_flow([Account(sent, 3, Counter(sent), [])], [end], True, resends=None)

    assert check("B2 A1 A3 A1") == 1
    for arrived, complaint in [("A3 A1 A3 B2", "out of order"), ("A1 A3", "lacks 1")]:
        with pytest.raises(Broken, match=complaint):
            check(arrived)
