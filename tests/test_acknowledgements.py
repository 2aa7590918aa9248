"""The verdict on each reply in cases/ack.jsonl, and on further replies under every Ack Type."""

import json
from pathlib import Path

from harness import replies
from harness.folder import Folder
from harness.messages import message, vxu

CASES = Path(__file__).parent / "cases" / "ack.jsonl"
ACCEPTED, REJECTED, SETUP_PROBLEM = "accepted", "rejected", "setup-problem"

BY_SEVERITY = {"DEFAULT", "NJSIIS", "ALERT"}
WIR = {"HP_WIR_DEFAULT", "MIIC", "IRIS_IA", "VIIS"}
ALL = BY_SEVERITY | WIR | {"WEBIZ", "NESIIS", "IRIS_ID", "NMSIIS"}


def reply(code, *segments, kind="ACK"):
    return message(kind, "R1", f"MSA|{code}|M1", *segments)


def err(severity, words="Odd"):
    return f"ERR||PID^1^7|102|{severity}||||{words}"


def note(words, code="AA", **options):
    return reply(code, err("W", words), **options)


# Each reply, and the types that reject it. The others accept it.
REJECTING_TYPES = [
    (reply("AA", err("E")), set()),
    (reply("CA"), set()),
    (reply("AA^Accepted^HL70008"), set()),
    (reply("AE", err("I"), err(""), err("W^Warning")), set()),
    (reply("AE"), BY_SEVERITY),
    (reply("AE", err("W"), err("E")), BY_SEVERITY),
    (reply("AE", err("w")), BY_SEVERITY),
    (reply("AA", "MSA|AE|M1"), BY_SEVERITY),
    (reply("AR", err("W")), ALL),
    (reply("CR"), ALL),
    (reply("CE"), ALL),
    (reply("OK", "MSA|AR|M1"), ALL),
    (reply("CA") + reply("AR"), ALL),
    (reply("AA") + reply("AR"), set()),
    (reply("AR").replace(b"|M1", b"|") + reply("AA"), set()),
    (b"Message rejected\r" + reply("AA") + b"FTS|1|Record rejected\r", set()),
    (reply("CA", err("W", "Record rejected")) + reply("AA"), set()),
    (reply("AA").replace(b"^~\\&", b"^&~"), set()),
    (note("Dose rejected"), WIR),
    (note("record REJECTED"), WIR | {"ALERT", "NMSIIS"}),
    (note("Message Rejected", "AE"), WIR | {"IRIS_ID", "NMSIIS"}),
    (note("See pid #1 ignored"), WIR),
    (note("PID #2 IGNORED"), set()),
    (note("RXA #1 is late; rxa #12 ignored"), WIR | {"ALERT"}),
    (note("See RXA #2 IGNORED"), WIR),
    (note("See RXA # IGNORED, RXA #2  IGNORED, RXA #2x IGNORED, RXA #3"), set()),
    (reply("AA", err("W", "NK1 ignored"), err("W", "RXA #1 is late")), {"ALERT"}),
    (note("RXA #1 is late;IGNORED"), set()),
    (note("A bad message"), {"VIIS"}),
    (note("Unsupported HL7 version or trigger"), {"VIIS"}),
    (note("Warning:  RXA #1 was ignored - required field RXA-5"), {"NMSIIS"}),
    (note("Warning: RXA #1 was ignored - required field RXA-5"), set()),
    (note("Not processing order group", "AE"), {"WEBIZ"}),
    (note("Application internal error", "AE"), {"WEBIZ"}),
    (note("Application internal error"), set()),
    (note("APPLICATION INTERNAL ERROR, not processing order group", "AE"), set()),
    (reply("AA", "QAK|1|AR"), set()),
    (reply("AA", "QAK|1|AR", kind="RSP^K11"), ALL),
    (reply("AA", "QAK|1|TM", kind="RSP^K11"), set()),
    (reply("AE", kind="VXX^V02"), ALL),
    *[
        (note("Record rejected|BAD MESSAGE|Application internal error", "AE", kind=kind), set())
        for kind in ["RSP^K11", "VXR^V03", "VXX^V02", "QCK^Q02"]
    ],
]

FURTHER_CASES = [
    ("NJSIIS", b" \r\nsuCCess\n", ACCEPTED),
    ("njsiis", b"SUCCESS", ACCEPTED),
    ("NJSIIS", b"SUCCESSFUL", SETUP_PROBLEM),
    ("NJSIIS", b"NO SUCCESS", SETUP_PROBLEM),
    ("DEFAULT", b"SUCCESS", SETUP_PROBLEM),
    (None, reply("AE"), REJECTED),
    ("NMSIIS", reply("AR", "NTE|Bad Message|"), SETUP_PROBLEM),
    ("NMSIIS", note("file rejected; record rejected"), SETUP_PROBLEM),
    ("MIIC", reply("", err("W", "Rejected")), SETUP_PROBLEM),
    ("NESIIS", reply("aa"), SETUP_PROBLEM),
    ("WEBIZ", reply("AA", "MSA||M1"), SETUP_PROBLEM),
    ("IRIS_ID", reply("AA").replace(b"|M1", b"|m1"), SETUP_PROBLEM),
    ("Nonesuch", reply("AA"), SETUP_PROBLEM),
]


def verdict_shown(folder):
    if folder.markers == ["smm-has-setup-problem"] and "a.hl7" in folder.names("request"):
        return SETUP_PROBLEM
    return {(): ACCEPTED, ("a.rejected.hl7",): REJECTED}.get(tuple(folder.names("request")))


def send(smm, root, registry, cases):
    """By name, each case is (Ack Type, control id, reply). Returns the folders by name."""
    registry.answer = lambda request: replies.returning(cases[request.fields["facilityID"]][2])
    folders = {}
    for name, (ack_type, control_id, _) in cases.items():
        folders[name] = Folder(root / name, registry, {"Facility Id": name, "Ack Type": ack_type})
        folders[name].drop("a.hl7", vxu(control_id))
    smm.once(root)
    return folders


def test_single_replies(smm, root, registry):
    cases, verdicts = {}, {}
    for case in map(json.loads, CASES.read_text(encoding="utf-8").splitlines()):
        cases[case["name"]] = case["ack_type"], case["control_id"], case["reply"].encode()
        verdicts[case["name"]] = case["verdict"]
    assert {case[0] for case in cases.values()} == ALL
    for number, (ack_type, text, verdict) in enumerate(FURTHER_CASES):
        cases[f"further-{number}"], verdicts[f"further-{number}"] = (ack_type, "M1", text), verdict
    folders = send(smm, root, registry, cases)
    assert {name: verdict_shown(folder) for name, folder in folders.items()} == verdicts


def test_each_reply_under_each_type(smm, root, registry):
    texts = {name: iter([text for text, _ in REJECTING_TYPES]) for name in ALL}
    registry.answer = lambda request: replies.returning(next(texts[request.fields["facilityID"]]))
    folders = {n: Folder(root / n, registry, {"Facility Id": n, "Ack Type": n}) for n in ALL}
    for folder in folders.values():
        folder.drop("a.hl7", vxu("M1") * len(REJECTING_TYPES))
    smm.once(root)
    verdicts = {name: [line["verdict"] for line in folders[name].history] for name in ALL}
    for number, (text, rejecting) in enumerate(REJECTING_TYPES):
        expected = {name: REJECTED if name in rejecting else ACCEPTED for name in ALL}
        assert {name: verdicts[name][number] for name in ALL} == expected, text


def test_what_staff_are_told_of_a_phrase(smm, root, registry):
    cases = {
        "dose": ("MIIC", "M1", reply("AA", err("W"), "NTE|RXA #2 ignored", "NTE|Thanks")),
        "file": ("NMSIIS", "M1", note("File rejected for Wren")),
        "word": ("NJSIIS", "M1", b"Success\n"),
    }
    folders = send(smm, root, registry, cases)
    assert folders["dose"].history[0]["reason"] == "the reply says: NTE|RXA #2 ignored"
    assert '"File rejected"' in folders["file"].log and "Wren" not in folders["file"].log
    assert folders["word"].read("response/a.hl7") == b"Success\r"
