"""smm rejects: rejections and warnings by their cause."""

import csv
import io

from harness import replies
from harness.clock import zone_at_noon
from harness.messages import message, vxu


def said(words, location="", severity="E"):
    return f"ERR||{location}|207^Application internal error^HL70357|{severity}||||{words}"


def send(smm, folder, registry, *cases):
    """Each case is a family name, and the ERR segments that its message draws."""
    registry.answer = lambda request: replies.returning(message(
        "ACK", "R1", f"MSA|AE|{request.control_id}", *cases[int(request.control_id)][1:]))
    folder.drop("a.hl7", *(vxu(str(number), name=case[0]) for number, case in enumerate(cases)))
    smm.once(folder, environment=zone_at_noon())


def table(smm, folder):
    run = smm.run("rejects", folder, "--csv")
    assert run.status == 0 and run.stdout.startswith("\ufeff")
    return list(csv.DictReader(io.StringIO(run.stdout[1:])))


def counts(smm, folder):
    return {row["cause"]: int(row["messages"]) for row in table(smm, folder)}


def test_causes_in_plain_words(smm, folder, registry):
    send(
        smm, folder, registry,
        ("A", "ERR||PID^1^7|101|E", "ERR||RXA^1^5|103|E", "ERR||RXA^2^5|103|E"),
        ("B", "ERR||PID^1^7|101^Required field missing^HL70357|E"),
        ("C", "ERR|PID^1^7^101~QPD^1^4^102"),
        ("D", said("not in stock; order more\x7f", "RXA^1^15", "W")),
    )
    day = folder.history[0]["time"][:10]
    assert smm.run("rejects", folder).stdout == (
        "Rejected: 3 messages\n"
        f"  PID-7: birth date is missing, 3 messages\n      last on {day}, control id 2\n"
        f"  QPD-4: patient name is not valid, 1 message\n      last on {day}, control id 2\n"
        "  RXA-5: vaccine code is unknown to the registry, 1 message\n"
        f"      last on {day}, control id 0\n"
        "\nAccepted with a warning: 1 message\n"
        "  RXA-15 (lot number): not in stock; order more\\x7F, 1 message\n"
        f"      last on {day}, control id 3\n"
    )
    assert smm.run("rejects", folder, "--until", "2020-01-01").stdout.startswith("Rejected: 0")


def test_a_name_that_is_also_a_common_word_is_left_out(smm, folder, registry):
    send(smm, folder, registry,
         ("Long^Will", said("Will Long will wait too long")),
         ("Street", said("STREET will wait too long")))
    assert counts(smm, folder) == {"… will wait too long": 2}


def test_the_words_of_a_fault_are_left_out(smm, folder, registry):
    def answer(request):
        reply = replies.fault("MessageTooLargeFault")
        name = {"1": b"Zebedee Quux", "2": b"Jane Doe"}[request.control_id]
        reply.body = reply.body.replace(b"raised a fault", b"has no room for " + name)
        return reply

    registry.answer = answer
    folder.drop("a.hl7", vxu("1"), vxu("2"))
    smm.once(folder)
    [(cause, count)] = counts(smm, folder).items()
    assert "MessageTooLargeFault" in cause and "room" not in cause and count == 2


def test_texts_that_differ_in_a_value_are_one_cause(smm, folder, registry):
    send(
        smm, folder, registry,
        ("Smith", said("Smith is too young for dose 2")),
        ("de la Cruz", said("de la Cruz is too young for dose 13")),
        ("O'Neil-Müller", said("O'NEIL-MÜLLER is too young for dose 1")),
        ("A", said("Record matches patient Jane Q. Doe, born 2020-01-31")),
        ("B", said("Record matches patient Li Wu, born 1/2/2019")),
        ("C", said("Value 'abc def' in RXA-5.1 is not a CVX code")),
        ("D", said("Value 'x' in RXA-5.1 is not a CVX code")),
        ("E", said("Invalid Vaccine Funding Program")),
    )
    assert counts(smm, folder) == {
        "… is too young for dose …": 3,
        "Record matches patient …, born …": 2,
        "Value '…' in RXA-5.1 is not a CVX code": 2,
        "Invalid Vaccine Funding Program": 1,
    }


def test_what_smm_itself_refuses_keeps_its_advice(smm, folder):
    folder.configure({"Max Message Size": "1k"})
    folder.drop("a.hl7", vxu("M1", name="x" * 2000), vxu("M2", name="x" * 3000))
    smm.once(folder)
    assert counts(smm, folder) == {
        "the message has … bytes, but Max Message Size is …; shorten it, or raise that key": 2}


def test_formulas_stay_text(smm, folder, registry):
    registry.answer = lambda request: replies.returning(
        message("ACK", "R1", "MSA|AR||+sum(a), \"no\" é"))
    folder.drop("a.hl7", vxu("=1+1;@b"))
    smm.once(folder)
    row, = table(smm, folder)
    assert (row["cause"], row["last_control_id"]) == ("'+sum(a), \"no\" é", "'=1+1;'@b")
