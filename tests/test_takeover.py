"""Folders as the Java SMM leaves them: each unsent message goes once, and nothing is lost."""

import os
import time
from codecs import BOM_UTF8

import pytest

from harness.folder import Folder
from harness.messages import ack, control_id_of, enveloped, message, split, vxu, vxus
from harness.process import ALREADY_SERVED, REJECTED_OR_HELD, TRY_LATER, Smm
from harness.registry import Registry
from harness.replies import web_page

LOG = b"--- SIMPLE MESSAGE MOVER ----------------------------------------------------- \n"
LOCK = b"Simple Message Mover (SMM) currently working in this directory\n"
LONG_AGO = time.time() - 3600


class JavaFolder(Folder):
    """Each method does what the Java does at that step. Its rule adds a ZJV segment."""

    def __init__(self, path, registry, **options):
        super().__init__(path, registry, {"User Id": path.name}, **options)
        self.work = self.request / ".work"
        for name in ("backup", "sent", "response", "update", self.work):
            (path / name).mkdir()
        (path / "smm.lock").write_bytes(LOCK)
        (path / "smm.running-log.txt").write_bytes(LOG)
        (path / "smm-is-sending").write_text("SENDING\n")

    def filter_by(self, *facilities):
        self.configure({"Settle Time": None, "Retry Schedule": None})
        block = self.config.read_text()
        self.config.write_text(
            "".join(f"Connection\n{block}RXA Filter Facility Id: {name}\n" for name in facilities)
        )

    def prepare(self, name, messages, content=None, parts=None):
        """`parts` are (facility, message) under the RXA filter."""
        content = content or b"".join(messages)
        os.utime(self.write(name, content), (LONG_AGO, LONG_AGO))
        backup = content.replace(b"\r\n", b"\r").decode(errors="replace").encode()
        (self / "backup" / name).write_bytes(backup)
        texts = [facility + b"\r" + text for facility, text in parts] if parts else messages
        for number, text in enumerate(texts, 1):
            (self.work / f"{name}-m{number:05}").write_bytes(text + b"ZJV|\r")

    def send(self, name, count):
        for file in sorted(self.work.glob(f"{name}-m*"))[:count]:
            text = file.read_bytes()
            text = text[text.index(b"MSH"):]
            for output, data in ("sent", text), ("response", ack(control_id_of(text))):
                with open(self / output / name, "ab") as stream:
                    stream.write(data)
            file.unlink()

    def outputs(self):
        places = ("backup", "sent", "response")
        return {file: file.read_bytes() for place in places for file in (self / place).iterdir()}


def doses(control_id, *facilities):
    groups = [f"ORC|RE\rRXA|0|1|20260102||20|0.5|||00||^^^{name}" for name in facilities]
    return message("VXU^V04", control_id, f"PID|1||P{control_id}", *groups)


FIVE = vxus(5)
CASES = {}


def case(*sent, rejected=()):
    """What the registry must get, and what the rejected files must hold afterwards."""

    def register(build):
        CASES[build.__name__] = build, list(sent), list(rejected)

    return register


@case(*FIVE[2:], *vxus(2, "B"))
def in_mid_file(folder):
    folder.prepare("a.hl7", FIVE)
    folder.prepare("b.hl7", vxus(2, "B"))
    folder.send("a.hl7", 2)


@case(*FIVE[2:])
def in_an_outage(folder):
    folder.prepare("a(2).hl7", FIVE)
    folder.send("a(2).hl7", 2)
    (folder / "sent/a.hl7").write_bytes(vxu("OLD"))
    (folder / "smm.lock").unlink()
    (folder / "smm.running-log.txt").rename(folder / "smm.log.txt")
    (folder / "smm-is-sending").rename(folder / "smm-has-problem")


@case(*FIVE[2:])
def with_logs_and_outputs_tidied_away(folder):
    folder.prepare("a.hl7", FIVE)
    folder.send("a.hl7", 2)
    for name in ("smm.lock", "smm.running-log.txt", "sent/a.hl7", "backup/a.hl7"):
        (folder / name).unlink()


@case(*FIVE)
def while_preparing(folder):
    folder.prepare("a.hl7", FIVE[:2], b"".join(FIVE))
    (folder / "backup/a.hl7").write_bytes(b"")
    (folder.work / "a.hl7-m00003").write_bytes(b"")


@case(*FIVE[1:])
def sending_what_was_half_prepared(folder):
    folder.prepare("a.hl7", FIVE[:3], b"".join(FIVE))
    folder.send("a.hl7", 1)


@case(*vxus(2, "B"))
def between_two_files(folder):
    folder.prepare("a.hl7", FIVE)
    folder.prepare("b.hl7", vxus(2, "B"))
    folder.send("a.hl7", 5)


@case(*FIVE)
def with_the_same_file_dropped_again(folder):
    folder.prepare("a.hl7", FIVE)
    folder.send("a.hl7", 5)
    os.utime(folder / "sent/a.hl7", (LONG_AGO + 60, LONG_AGO + 60))
    folder.drop("a.hl7", *FIVE)


@case(*vxus(2, "N"))
def with_an_old_name_on_a_new_file(folder):
    folder.prepare("a.hl7", FIVE)
    folder.send("a.hl7", 5)
    os.utime(folder.drop("a.hl7", *vxus(2, "N")), (LONG_AGO, LONG_AGO))


@case(*FIVE)
def with_work_files_removed(folder):
    folder.prepare("a.hl7", FIVE[:2], b"".join(FIVE))
    folder.send("a.hl7", 2)


@case(*FIVE)
def with_a_gap_in_the_work_files(folder):
    folder.prepare("a.hl7", FIVE)
    for number in 1, 4:
        (folder.work / f"a.hl7-m0000{number}").unlink()


@case(*FIVE[3:], vxu("M6"))
def with_the_request_added_to(folder):
    folder.prepare("a.hl7", FIVE)
    folder.send("a.hl7", 3)
    folder.write("a.hl7", vxu("M6"))


@case(*FIVE[2:])
def with_lines_that_are_not_messages(folder):
    first = vxu("M1", name="Mu\xf1oz").replace("\xf1".encode(), b"\xf1")
    content = enveloped(first, ack("X"), b"--- note\r", *FIVE[1:]).replace(b"\r", b"\r\n")
    folder.prepare("a.hl7", [first, *FIVE[1:]], content)
    folder.send("a.hl7", 2)


@case(rejected=[text + b"ZJV|\r" for text in FIVE[3:]])
def with_the_request_gone(folder):
    folder.prepare("a.hl7", FIVE)
    folder.send("a.hl7", 3)
    (folder.request / "a.hl7").unlink()


@case(*vxus(5, "N"), rejected=[text + b"ZJV|\r" for text in FIVE[3:]])
def with_the_request_replaced(folder):
    folder.prepare("a.hl7", FIVE)
    folder.send("a.hl7", 3)
    folder.drop("a.hl7", *vxus(5, "N"))


@case(*FIVE[:2])
def with_a_rejected_file_renamed(folder):
    for text in FIVE[:2]:
        reply = b"".join(b"--- " + line + b"\r" for line in ack("M", "AE").splitlines())
        folder.write(
            "again.hl7",
            b"---   Ack Type = DEFAULT\r--- MESSAGE REJECTED\r--- Bad date\r--- \r--- REQUEST\r",
            text + b"--- \r--- RESPONSE\r" + reply + b"\n\n",
        )


@case(
    doses("M2", "South"), doses("M4", "South"), doses("M5", "North"), rejected=[doses("M3", "Far")]
)
def between_two_facilities(folder):
    folder.filter_by("North", "South")
    messages = [doses("M1", "North"), doses("M2", "North", "South"), doses("M3", "Far")]
    messages += [doses("M4", "South"), doses("M5", "North")]
    owners = ("M1", "North"), ("M2", "North"), ("M2", "South"), ("M4", "South"), ("M5", "North")
    parts = [(name.encode(), doses(control_id, name)) for control_id, name in owners]
    folder.prepare("a.hl7", messages, parts=parts)
    folder.send("a.hl7", 2)


@case(doses("M1", "NORTH"), doses("M3", "North"))
def with_a_dose_that_the_filter_overlooked(folder):
    folder.filter_by("North", "South")
    messages = [doses("M1", "NORTH"), doses("M2", "North"), doses("M3", "North")]
    folder.prepare("a.hl7", messages, parts=[(b"North", text) for text in messages[1:]])
    folder.send("a.hl7", 1)


@case(doses("M1", "North", "NORTH"), doses("M2", "North"))
def with_one_dose_sent_and_one_overlooked(folder):
    folder.filter_by("North", "South")
    messages = [doses("M1", "North", "NORTH"), doses("M2", "North")]
    parts = [(b"North", doses("M1", "North")), (b"North", messages[1])]
    folder.prepare("a.hl7", messages, parts=parts)
    folder.send("a.hl7", 1)


@case(*vxus(5, "N"), rejected=[text + b"ZJV|\r" for text in FIVE[3:]])
def with_no_backup_and_an_older_replacement(folder):
    folder.prepare("a.hl7", FIVE)
    folder.send("a.hl7", 3)
    (folder / "backup/a.hl7").unlink()
    for file in folder.work.iterdir():
        os.utime(file, (LONG_AGO + 60, LONG_AGO + 60))
    os.utime(folder.drop("a.hl7", *vxus(5, "N")), (LONG_AGO, LONG_AGO))


@case(*FIVE)
def with_the_first_work_files_removed(folder):
    folder.prepare("a.hl7", FIVE)
    for number in 1, 2, 3:
        (folder.work / f"a.hl7-m0000{number}").unlink()


@case(*FIVE)
def with_one_work_file_sent_and_the_next_removed(folder):
    folder.prepare("a.hl7", FIVE)
    folder.send("a.hl7", 1)
    (folder.work / "a.hl7-m00002").unlink()


@case(FIVE[1], FIVE[4])
def with_a_message_buried_behind_a_bom(folder):
    folder.prepare("a.hl7", [FIVE[0] + BOM_UTF8 + FIVE[1], *FIVE[2:]])
    folder.send("a.hl7", 3)


@case(doses("M1", "North"), doses("M2", "South"), doses("M3", "North"))
def with_a_buried_message_under_the_filter(folder):
    folder.filter_by("North", "South")
    messages = [doses("M1", "North"), BOM_UTF8 + doses("M2", "South"), doses("M3", "North")]
    parts = [(b"North", messages[0]), (b"South", doses("M1", "South")), (b"North", messages[2])]
    folder.prepare("a.hl7", messages, parts=parts)
    folder.send("a.hl7", 1)


@case(vxu("M6"))
def with_a_finished_request_added_to(folder):
    folder.prepare("a.hl7", FIVE)
    folder.send("a.hl7", 5)
    folder.write("a.hl7", vxu("M6"))


@case(*FIVE[:4], FIVE[4] + b"NTE|1\r")
def with_the_last_message_added_to(folder):
    folder.prepare("a.hl7", FIVE)
    folder.send("a.hl7", 5)
    folder.write("a.hl7", b"NTE|1\r")


@case(*FIVE, vxu("M6"))
def with_a_longer_file_dropped_again(folder):
    folder.prepare("a.hl7", FIVE)
    folder.send("a.hl7", 5)
    os.utime(folder / "sent/a.hl7", (LONG_AGO + 60, LONG_AGO + 60))
    folder.drop("a.hl7", *FIVE, vxu("M6"))


@pytest.fixture(scope="module")
def taken_over(tmp_path_factory, authority):
    """Every case, after two runs: the second must find nothing to do."""
    root, registry, folders = tmp_path_factory.mktemp("root"), Registry(authority), {}
    registry.listen()
    for name, (build, _, _) in CASES.items():
        folder = JavaFolder(root / name, registry)
        build(folder)
        folders[name] = folder, folder.outputs()
    assert Smm().once(root).status == REJECTED_OR_HELD
    Smm().once(root)
    registry.close()
    assert registry.errors == []
    return registry, folders


@pytest.mark.parametrize("name", CASES)
def test_a_folder_that_the_java_left(taken_over, name):
    registry, folders = taken_over
    (folder, outputs), (_, sent, rejected) = folders[name], CASES[name]
    assert [r.message for r in registry.requests if r.fields["username"] == name] == sent
    assert folder.names("request") == ["a.rejected.hl7"] * bool(rejected)
    if rejected:
        assert split(folder.rejected("a.rejected.hl7")[0]) == rejected
    assert outputs.items() <= folder.outputs().items()
    assert folder.markers == ["smm-is-waiting"]
    assert folder.read("smm.java-log.txt") == (b"" if "tidied" in name else LOG)


def test_doubts_and_orphans_are_explained(taken_over):
    _, folders = taken_over
    assert "all of it is sent, as it has no work" in folders["with_work_files_removed"][0].log
    _, reasons = folders["with_the_request_gone"][0].rejected("a.rejected.hl7")
    assert "already transformed" in reasons


def test_a_temporary_name_is_given_as_the_cause(smm, root, registry):
    folder = JavaFolder(root / "clinic", registry)
    folder.prepare("a.tmp", FIVE)
    folder.send("a.tmp", 3)
    smm.once(folder)
    _, reasons = folder.rejected("a.rejected.tmp")
    for text in reasons, folder.log:
        assert "a name that smm never sends" in text and "is gone" not in text
    assert (registry.messages, folder.read("request/a.tmp")) == ([], b"".join(FIVE))


def test_the_outage_goes_on_after_the_takeover(smm, root, registry):
    folder = JavaFolder(root / "clinic", registry, request="requests")
    folder.prepare("a.hl7", FIVE)
    folder.send("a.hl7", 2)
    folder.write("a.rejected.hl7", b"--- the Java's\r")
    registry.answer_first(web_page(503))
    assert smm.once(folder).status == TRY_LATER
    smm.once(folder)
    assert registry.messages == FIVE[2:3] + FIVE[2:]
    assert split(folder.read("sent/a(2).hl7")) == FIVE[2:]
    assert folder.read("requests/a.rejected.hl7") == b"--- the Java's\r"


def test_a_java_at_work_is_left_alone(smm, root, registry):
    folder = JavaFolder(root / "clinic", registry)
    folder.prepare("a.hl7", FIVE)
    with open(folder / "smm.running-log.txt", "ab"):
        assert smm.once(folder).status == ALREADY_SERVED
    assert (len(folder.names(folder.work)), registry.messages) == (5, [])


def test_an_idle_java_is_kept_out_by_a_fresh_lock(smm, folder):
    (folder / "smm.lock").touch()
    os.utime(folder / "smm.lock", (0, 0))
    smm.once(folder)
    assert (folder / "smm.lock").stat().st_mtime > LONG_AGO
