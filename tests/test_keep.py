"""Keep removes what is old, and nothing that is unsent, rejected or still needed."""

import os
import time

import pytest

from harness.clock import Clock
from harness.fleet import Fleet
from harness.messages import ack, vxu
from harness.replies import accept, failing, rejecting, returning
from harness.waiting import wait_until

DAY = 24 * 3600
OUTPUTS = ["backup", "sent", "response"]
KEEP = {"Keep": "30d"}
NOW = time.time()


def age(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2, follow_symlinks=False)


def plant(folder, name, days):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(b"12345")
    age(folder / name, days)


def plant_outputs(folder, name, days):
    (folder / ".smm").mkdir(exist_ok=True)  # or it would look like the Java SMM's folder
    for place in OUTPUTS:
        plant(folder, f"{place}/{name}", days)


def history_of(days):
    return time.strftime("history/%F.jsonl", time.localtime(NOW - days * DAY))


def age_all(folder, days):
    for place in [*OUTPUTS, "history", folder.request.name]:
        for name in folder.names(place):
            age(folder / place / name, days)


def outputs(folder):
    """The names in backup/, which must be those in sent/ and response/."""
    assert folder.names("backup") == folder.names("sent") == folder.names("response")
    return folder.names("backup")


UNSET = {"default": None, "for-ever": "for ever", "forever": "Forever"}
FAULTY = {"zero": "0", "months": "6m", "bare": "90"}
LONG = "n" * 251


@pytest.fixture(scope="module")
def folders(tmp_path_factory, authority):
    fleet = Fleet(tmp_path_factory.mktemp("keep"), authority)
    for name, keep in (UNSET | FAULTY).items():
        plant_outputs(fleet.add(name, {"Keep": keep}, accept), "old.hl7", 4000)
    plant_outputs(fleet.add("other-fault", KEEP | {"Timeout": "x"}, accept), "old.hl7", 40)
    plant_outputs(fleet.add("nothing-old", KEEP, accept), "young.hl7", 29)

    folder = fleet.add("plain", KEEP, accept)
    for name, days in {"old.hl7": 31, "young.hl7": 29}.items():
        plant_outputs(folder, name, days)
        plant(folder, history_of(days), days)
    plant(folder, "smm.reply.txt", 31)

    folder = fleet.add("together", KEEP, accept)
    plant_outputs(folder, "slow.hl7", 40)
    age(folder / "sent/slow.hl7", 29)
    plant_outputs(folder, "named.hl7", 35)
    plant(folder, history_of(35), 29)

    folder = fleet.add("foreign", KEEP, accept)
    plant_outputs(folder, ".hidden", 40)
    for name in ["update/a", "request/a.tmp", "backup/folder/a", "history/notes.txt", "target"]:
        plant(folder, name, 40)
    (folder / "sent/link").symlink_to("../target")
    os.mkfifo(folder / "response/pipe")
    age_all(folder, 40)

    folder = fleet.add("rejected", KEEP, accept)
    for name in ["a.hl7", "a(2).hl7", "b", "c.hl7", f"{LONG}.hl7"]:
        plant_outputs(folder, name, 60)
    plant_outputs(folder, "a(3).hl7", 40)
    for name in ["a.rejected.hl7", "b(2).rejected", f"{LONG[:229]}-0123456789ab.rejected.hl7"]:
        plant(folder, f"request/{name}", 60)

    folder = fleet.add("many", KEEP, returning(ack("M1")), vxu("M1"))
    for number in range(1000):
        plant_outputs(folder, f"{number}.hl7", 40)
    fleet.run()
    return fleet.folders


@pytest.mark.parametrize("name", UNSET)
def test_nothing_goes_by_default(folders, name):
    assert outputs(folders[name]) == ["old.hl7"]
    assert "Keep" not in folders[name].log
    assert "pruned" not in folders[name].names(".smm")


@pytest.mark.parametrize("name", FAULTY)
def test_less_than_a_day_is_a_fault(folders, name):
    assert 'Keep must be "for ever", or from 1d' in folders[name].log
    assert outputs(folders[name]) == ["old.hl7"]


def test_nothing_goes_while_the_config_has_a_fault(folders):
    assert outputs(folders["other-fault"]) == ["old.hl7"]


def test_old_files_go_and_one_line_says_so(folders):
    folder = folders["plain"]
    assert outputs(folder) == ["young.hl7"]
    assert [f"history/{name}" for name in folder.names("history")] == [history_of(29)]
    assert "smm.reply.txt" not in folder.names()
    assert folder.log.count("Keep") == 1
    assert "files removed: 4 (20 bytes)" in folder.log
    assert "Keep" not in folders["nothing-old"].log


def test_a_request_s_files_go_together_and_after_their_history(folders):
    assert outputs(folders["together"]) == ["named.hl7", "slow.hl7"]


def test_only_smm_s_own_kind_of_file_goes(folders):
    folder = folders["foreign"]
    for name in "update/a request/a.tmp backup/folder/a history/notes.txt sent/link".split():
        assert (folder / name).exists()
    assert folder.names("response") == [".hidden", "pipe"]


def test_a_rejected_file_keeps_every_output_that_may_be_its_own(folders):
    assert outputs(folders["rejected"]) == ["a(2).hl7", "a.hl7", "b", f"{LONG}.hl7"]


def test_many_files_go_beside_sending(folders):
    assert outputs(folders["many"]) == ["a.hl7"]
    assert folders["many"].log.count("files removed: 3000 ") == 1


def test_files_stay_until_their_rejected_file_goes_and_then_the_name_is_free(smm, folder, registry):
    folder.configure(KEEP)
    registry.answer = rejecting("M1")
    folder.drop("a.hl7", vxu("M1"))
    smm.once(folder)
    age_all(folder, 40)
    smm.once(folder)
    assert outputs(folder) == ["a.hl7"]

    (folder.request / "a.rejected.hl7").unlink()
    smm.once(folder)
    assert outputs(folder) == []
    folder.drop("a.hl7", vxu("M2"))
    smm.once(folder)
    assert [(line["file"], line["control_id"]) for line in folder.history] == [("a.hl7", "M2")]
    assert folder.read("sent/a.hl7") == vxu("M2")


def test_a_half_sent_request_keeps_its_files_and_the_marked_history(smm, folder, registry):
    folder.configure(KEEP)
    registry.answer = failing("M2")
    folder.drop("a.hl7", vxu("M1"), vxu("M2"))
    smm.once(folder)
    (folder.request / "a.hl7").unlink()
    age_all(folder, 40)
    smm.once(folder)
    assert outputs(folder) == ["a.hl7"]

    registry.answer = accept
    smm.once(folder)
    assert folder.read("sent/a.hl7") == vxu("M1") + vxu("M2")
    assert [line["control_id"] for line in folder.history] == ["M1", "M2"]


def test_a_large_folder_is_not_gone_through_by_every_run(smm, folder):
    folder.configure(KEEP)
    for number in range(1001):
        plant_outputs(folder, str(number), 1)
    smm.once(folder)
    plant_outputs(folder, "old.hl7", 40)
    smm.once(folder)
    assert "old.hl7" in outputs(folder)
    (folder / ".smm/pruned").unlink()
    smm.once(folder)
    assert "old.hl7" not in outputs(folder)


def test_a_daemon_applies_a_new_keep_at_once(smm, folder):
    plant_outputs(folder, "old.hl7", 40)
    smm.daemon(folder)
    folder.wait_for_marker("smm-is-waiting")
    folder.configure(KEEP)
    wait_until(lambda: "files removed: 3 " in folder.log)
    assert outputs(folder) == []


def test_a_leap_of_the_clock_does_not_count(smm, folder, scratch):
    clock = Clock(scratch)
    folder.configure(KEEP)
    plant_outputs(folder, "a.hl7", 20)
    plant_outputs(folder, "b.hl7", 1)
    left = []
    for days_ahead in [0, 3000, 3001, 3011, 3031]:
        clock.set(days_ahead * DAY)
        smm.once(folder, environment=clock.environment)
        left.append(len(outputs(folder)))
    assert left == [2, 2, 2, 1, 0]
    assert folder.log.count("in case the clock is wrong") == 1
