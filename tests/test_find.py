"""smm find: what became of a message."""

import datetime
import json
import os
import re

import pytest

from harness import replies
from harness.messages import FILE_HEADER, ack, vxu, vxus
from harness.process import TRY_LATER, USAGE_ERROR
from harness.waiting import wait_until

NOT_FOUND = 1
INCOMPLETE = 74


def control_ids(run):
    return re.findall(r"^  control id +(.*)$", run.stdout, re.MULTILINE)


def shown(data):
    return "".join(f"    {segment}\n" for segment in data.decode().split("\r")[:-1])


def line(control_id, time="2026-03-04T12:00:00+00:00"):
    fields = {"time": time, "file": "a.hl7", "ordinal": 1, "control_id": control_id,
              "ordering_key": "P1", "verdict": "accepted", "reason": "", "tries": 1}
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def write_history(folder, day, *lines):
    (folder / "history").mkdir(exist_ok=True)
    (folder / f"history/{day}.jsonl").write_bytes(b"".join(lines))


def test_by_control_id_patient_and_file(smm, root, folder, registry):
    registry.answer = replies.rejecting("M2")
    folder.drop("a.hl7", *vxus(2), vxu("M22"))
    smm.once(folder)
    folder.drop("a.hl7", vxu('N"1\x1b[2J', patient="PM1"))
    smm.once(folder)

    run = smm.run("find", "M2", root)
    assert run.status == 0
    assert run.stdout == (
        f"rejected at {folder.history[1]['time']}, after 1 try\n"
        "  control id  M2\n"
        "  patient     PM2^^^CLINIC\n"
        "  file        a.hl7, message 2\n"
        "  to          Test registry\n"
        f"  connection  {folder.path}\n"
        "  reason      PID-7: Date of birth is not valid\n"
    )
    odd = 'N"1\\x1B[2J'
    for text, expected in [
        ('N"1\x1b[2J', [odd]), (" PM1 ", [odd, "M1"]), ("PM2^^^CLINIC", ["M2"]),
        ("a(2).hl7", [odd]), ("a.hl7", [odd, "M22", "M2", "M1"]),
    ]:
        assert control_ids(smm.run("find", text, root)) == expected
    for text in ["M", "reason", "accepted", "birth", "Test registry", "CLINIC"]:
        assert smm.run("find", text, root).status == NOT_FOUND
    run = smm.run("find", "a.hl7", root, "--limit", "2")
    assert control_ids(run) == [odd, "M22"] and "raise --limit" in run.stdout


@pytest.mark.parametrize("sent", [False, True])
def test_letter_case_does_not_count(smm, folder, sent):
    folder.drop("Müller-Ряд.HL7", vxu("Ab1", patient="xY7"), vxu("Ab12", patient="{Z}"))
    if sent:
        smm.once(folder)
    for text, expected in [
        ("aB1", ["Ab1"]), ("Xy7", ["Ab1"]), ("xy7^^^clinic", ["Ab1"]), ("{z}", ["Ab12"]),
        ("mÜLLER-рЯД.hl7", ["Ab1", "Ab12"]), ("[z]", []), ("müller-Ѐяд.hl7", []), (b"\xff", []),
    ]:
        assert sorted(control_ids(smm.run("find", text, folder))) == expected


def test_show_prints_the_message_and_its_reply(smm, folder):
    latin = vxu("M2", name="Müller", charset="8859/1")
    unsendable = vxu("M3", name="Gr?n")
    folder.drop(os.fsdecode(b"caf\xe9.hl7"), vxu("M1"), latin.decode().encode("latin-1"),
                unsendable.replace(b"?", b"\xfc"))
    smm.once(folder)
    assert smm.run("find", "M2", folder, "--show").stdout.endswith(
        f"The message, as sent:\n{shown(latin)}\n  The reply:\n{shown(ack('M2'))}")
    assert smm.run("find", "M3", folder, "--show").stdout.endswith(
        shown(unsendable.replace(b"?", "\ufffd".encode()))
        + "\n  No reply to show: the message was never sent.\n")


def test_show_never_gives_another_childs_record(smm, folder):
    folder.drop("a.hl7", vxu("1", patient="P1"))
    smm.once(folder)
    (folder / "sent/a.hl7").write_bytes(vxu("1", patient="P2"))
    (folder / "response/a.hl7").write_bytes(ack("1", "AR"))
    out = smm.run("find", "P1", folder, "--show").stdout
    assert f"as it was dropped:\n{shown(vxu('1', patient='P1'))}" in out and "No reply" in out
    (folder / "backup/a.hl7").write_bytes(vxu("1", patient="P2"))
    assert "No message to show" in smm.run("find", "P1", folder, "--show").stdout


def test_show_takes_a_later_file_of_the_same_name_for_gone(smm, folder):
    # Like queries, these have no patient identifier to tell them apart.
    folder.drop("a.hl7", vxu("1", name="First").replace(b"P1^^^CLINIC", b""))
    smm.once(folder)
    [earlier] = folder.history
    earlier["time"] = "2026-03-04T12:00:00+00:00"
    for place in ["backup", "sent", "response", "history"]:
        for path in (folder / place).iterdir():
            path.unlink()
    folder.drop("a.hl7", vxu("1", name="Second").replace(b"P1^^^CLINIC", b""))
    smm.once(folder)
    assert [(each["file"], each["ordering_key"]) for each in folder.history] == [("a.hl7", "")]
    write_history(folder, "2026-03-04", json.dumps(earlier, separators=(",", ":")).encode(), b"\n")
    out = smm.run("find", "1", folder, "--show", "--until", "2026-03-05").stdout
    assert "No message to show" in out and "Second" not in out


def test_by_the_control_id_that_a_rule_gave(smm, folder):
    with folder.config.open("a") as config:
        config.write("Custom Transformations:\n + MSH-10=NEW1\n")
    folder.drop("a.hl7", vxu("M1"))
    smm.once(folder)
    run = smm.run("find", "NEW1", folder, "--show")
    assert control_ids(run) == ["M1"] and "|NEW1|P|" in run.stdout


def test_what_still_waits_is_found(smm, folder, registry):
    registry.answer = replies.failing("M2")
    folder.drop("a.hl7", *vxus(3))
    assert smm.once(folder).status == TRY_LATER
    folder.drop("b.hl7", vxu("NEW"))
    folder.drop("c.hl7", FILE_HEADER, vxu("OPEN"))
    folder.drop("d.pdf", b"%PDF")

    run = smm.run("find", "a.hl7", folder)
    assert control_ids(run) == ["M2", "M3", "M1"]
    assert re.findall(r"^\w+", run.stdout, re.MULTILINE) == ["waiting", "waiting", "accepted"]
    assert "after 1 try" in run.stdout.split("\n")[0] and "503" in run.stdout
    assert shown(vxu("M3")) in smm.run("find", "PM3", folder, "--show").stdout
    assert "not taken its file in" in smm.run("find", "PNEW", folder).stdout
    assert "FTS" in smm.run("find", "OPEN", folder).stdout
    assert smm.run("find", "d.pdf", folder).stdout.startswith("waiting since")
    assert smm.run("find", "M3", folder, "--until", "2020-01-01").status == NOT_FOUND


def test_a_message_is_listed_once_while_its_file_is_being_sent(smm, folder, registry):
    registry.stall_at("M2")
    folder.drop("a.hl7", *vxus(2))
    daemon = smm.daemon(folder)
    wait_until(lambda: folder.history)
    daemon.kill()
    assert control_ids(smm.run("find", "a.hl7", folder)) == ["M2", "M1"]


def test_dates(smm, folder):
    now = datetime.datetime.now(datetime.timezone.utc).replace(microsecond=0)
    # A zone in which it is about noon, so that the day cannot change during the test.
    zone = {"TZ": f"ZONE{now.hour - 12:+d}"}
    today = (now - datetime.timedelta(hours=now.hour - 12)).date()
    for age in (0, 1, 9):
        time = now - datetime.timedelta(days=age)
        write_history(folder, time.date(), line(f"AGE{age}", time.isoformat()))
    for options, expected in [
        (["--since", "today"], ["AGE0"]),
        (["--since", "7d"], ["AGE0", "AGE1"]),
        (["--until", "Yesterday"], ["AGE1", "AGE9"]),
        (["--since", str(today), "--until", str(today)], ["AGE0"]),
    ]:
        assert control_ids(smm.run("find", "P1", folder, *options, environment=zone)) == expected


@pytest.mark.parametrize("arguments", [
    [""], ["M1", "--since", "2027-02-30"], ["M1", "--since", "1/2/2027"], ["M1", "--limit", "0"],
    ["M1", "--since", "today", "--until", "2020-01-01"],
])
def test_mistakes(smm, folder, arguments):
    assert smm.run("find", *arguments, folder).status == USAGE_ERROR


def test_every_whole_line_of_a_damaged_history_is_found(smm, folder):
    many = [f"M{number}" for number in range(3000)]
    write_history(
        folder, "2026-03-04", b"\0" * 300_000, line("A"), line("CUT")[:-20], line("B"),
        line("BAD").replace(b":1", b":?"), *map(line, many), line("UNFINISHED")[:-3])
    run = smm.run("find", "P1", folder, "--limit", "9999")
    assert control_ids(run)[::-1] == ["A", "B", *many]


def test_an_unreadable_history_is_not_taken_for_an_empty_one(smm, folder):
    (folder / "history/2026-03-04.jsonl").mkdir(parents=True)
    run = smm.run("find", "M1", folder)
    assert run.status == INCOMPLETE and "cannot read history/2026-03-04.jsonl" in run.stderr
    assert folder.names() == ["ca.pem", "history", "request", "smm.config.txt"]
