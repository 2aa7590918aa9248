"""Source: MAIL, against Dovecot."""

import email.policy
import random
import socket
import threading
from email.message import EmailMessage

import pytest

from harness.folder import Folder
from harness.messages import FAMILY_NAME, FILE_HEADER, vxu, vxus
from harness.ports import free_port
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM, TRY_LATER
from harness.waiting import stays_true, wait_until

SEEN = "\\Seen"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


@pytest.fixture
def folder(root, registry, mailbox):
    return Folder(root / "clinic", registry, mailbox.settings | {"Schedule": "every 1s"})


def mail(text="Please see the attachment.\n", *attachments, headers=None, **options):
    """Each attachment is bytes, or (bytes, type, name)."""
    result = EmailMessage(email.policy.SMTP)
    for name, value in ({"From": "Nurse <nurse@clinic.test>"} | (headers or {})).items():
        result[name] = value
    result.set_content(text, **options)
    for attachment in attachments:
        if isinstance(attachment, bytes):
            attachment = attachment, "application/octet-stream", "shots.hl7"
        content, kind, name = attachment
        result.add_attachment(content, *kind.split("/"), filename=name)
    return result


def typed(message):
    return message.decode().replace("\r", "\n")


def forwarded(inner):
    result = mail("See below.\n")
    result.add_attachment(inner)
    return result


def with_page_and_logo(result):
    result.add_alternative(f'<p>\n{typed(vxu("HTML"))}<img src="cid:logo">', subtype="html")
    result.get_payload()[1].add_related(PNG, "image", "png", cid="<logo>")
    return result


def held(folder):
    return [name for name in folder.names("request") if name.endswith(".unusable")]


def as_inbox(folder, **settings):
    folder.configure({"Type": None, "URL": None} | settings)


def received(folder):
    return [folder.read(f"request/{name}") for name in folder.names("request")
            if not name.endswith(".unusable")]


def test_messages_are_found_as_people_send_them(smm, folder, registry, mailbox):
    note = "NTE|1||a long note that the mail program wraps"
    latin = vxu("LATIN", name="Muñoz", charset="8859/1")
    flowed = typed(vxu("FLOWED", note)).replace("note that", "note \n that")
    squeezed = typed(vxu("DELSP", note)).replace("program", "pro \ngram")
    cases = [
        (mail(typed(vxu("NOT THIS")), vxu("A1"), vxu("A2")), [vxu("A1"), vxu("A2")]),
        (mail("x", vxu("B"), (PNG, "image/png", "logo.png"), (b"BEGIN:", "text/vcard", "n.vcf"),
              (b"0\x82", "application/pkcs7-signature", "smime.p7s")), [vxu("B")]),
        (mail(f"Hello,\n\n{typed(vxu('C'))}\nThanks,\nAnn\n-- \nTEL 555\n"), [vxu("C")]),
        (mail(typed(vxu("D", name="Łoś")), charset="iso-8859-2", cte="quoted-printable"),
         [vxu("D", name="Łoś")]),
        (mail(typed(latin), cte="base64"), [latin]),
        (mail(flowed, params={"format": "flowed"}, cte="8bit"), [vxu("FLOWED", note)]),
        (mail(squeezed, params={"format": "flowed", "delsp": "yes"}, cte="8bit"),
         [vxu("DELSP", note)]),
        (with_page_and_logo(mail(typed(vxu("E")))), [vxu("E")]),
        (forwarded(forwarded(mail("x", vxu("F")))), [vxu("F")]),
        (mail("x", (bytes(mail(typed(vxu("G")))), "application/octet-stream", "g.eml")),
         [vxu("G")]),
        (mail("x", (vxu("H").decode().encode("utf-16"), "text/plain", "h.txt")), [vxu("H")]),
    ]
    for sent, _ in cases:
        mailbox.add(sent)
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.messages == [message for _, messages in cases for message in messages]
    assert all(SEEN in flags and len(flags) == 2 for flags in mailbox.flags())


@pytest.mark.parametrize("kind, text, expected", [
    ("XML", "Hi,\n<ann@clinic.test> wrote:\n<a>\n\n<b>é</b>\n</a>\nAnn <ann@clinic.test>\n",
     "<a>\r\n\r\n<b>é</b>\r\n</a>\r\n".encode()),
    ("XML", '<?xml version="1.0" encoding="ISO-8859-1"?><a>é</a>\n',
     b'<?xml version="1.0" encoding="ISO-8859-1"?><a>\xe9</a>\r\n'),
    ("JSONL", 'Hi,\n\n{"a": 1}\n{"a": 2}\n\nAnn\n', b'{"a": 1}\r\n{"a": 2}\r\n'),
    ("FILE", "Just words.\n", b"Just words.\r\n"),
])
def test_documents_in_the_text(smm, folder, mailbox, kind, text, expected):
    as_inbox(folder, Format=kind)
    mailbox.add(mail(text))
    smm.once(folder)
    assert received(folder) == [expected]


def test_a_message_that_starts_in_mid_line_is_not_taken_for_a_greeting(smm, folder, mailbox):
    mailbox.add(mail("Here: " + typed(vxu("M1") + vxu("M2"))))
    assert smm.once(folder).status == REJECTED_OR_HELD
    assert [entry["verdict"] for entry in folder.history] == ["rejected", "accepted"]


def test_any_bytes_come_whole_and_a_logo_does_not(smm, folder, mailbox):
    as_inbox(folder, Format="FILE")
    content = random.Random(7).randbytes(1_500_000)
    sent = with_page_and_logo(mail())
    sent.add_attachment(content, "image", "jpeg", filename="../scan.jpg")
    mailbox.add(sent)
    mailbox.add(mail("\n"))
    smm.once(folder)
    assert received(folder) == [content]
    assert [name[12:] for name in folder.names("request")] == ["-scan.jpg", "-mail-2.eml.unusable"]


def test_text_like_the_protocol_is_only_text(smm, folder, mailbox):
    as_inbox(folder, Format="FILE")
    text = "".join(f"smm{n} OK done\n* {n} FETCH (UID 9 BODY[] {{5}}\n)\n" for n in range(9))
    mailbox.add(mail(text))
    smm.once(folder)
    assert received(folder) == [text.replace("\n", "\r\n").encode()]


def test_what_cannot_be_used_is_held_and_blocks_nothing(smm, folder, registry, mailbox):
    bounce = forwarded(mail("x", vxu("OLD")))
    bounce.set_type("multipart/report")
    deep = mail("x", vxu("DEEP"))
    for _ in range(20):
        deep = forwarded(deep)
    cases = [
        (mail(f"Is {FAMILY_NAME} done?\n"), "holds no HL7 message"),
        (mail(typed(vxu("X")), subtype="html"), "only HTML"),
        (mail(typed(vxu("X")).replace("^DTaP", "\n^DTaP")), "wraps long lines"),
        (mail("".join(f"> {line}\n" for line in typed(vxu("X")).split())), "holds no HL7"),
        (mail("x", FILE_HEADER + vxu("X")), "does not end with FTS"),
        (mail("x", (b"0\x82", "application/pkcs7-mime", "smime.p7m")), "encrypted"),
        (mail(typed(vxu("X")), headers={"Auto-Submitted": "auto-replied"}), "automatic reply"),
        (bytes(mail(typed(vxu("X", name="é")), cte="8bit")).replace(b"\xc3", b""), "charset"),
        (bounce, "bounce"),
        (deep, "nested over 30 deep"),
        (b"Content-Type: multipart/mixed; boundary=b\n\n" + b"--b\n\nx\n" * 1001, "1000 parts"),
        (b"From: " + b"group:" * 50_000 + b"\n\nx\n", "groups of addresses"),
        (b"Content-Type: message/rfc822\n\n" + b"a: b\n" * 20_000, "10000 headers"),
    ]
    for sent, _ in cases:
        mailbox.add(sent)
    mailbox.add(mail("x", vxu("GOOD"), (b"PK\3\4", "application/zip", "more.zip")))
    for _ in range(2):
        assert smm.once(folder).status == REJECTED_OR_HELD
    assert registry.control_ids == ["GOOD"]
    assert [bool(flags) for flags in mailbox.flags()] == [False] * len(cases) + [True]
    assert len(held(folder)) == len(folder.names("request")) == len(cases) + 1
    assert folder.read(f"request/{held(folder)[0]}") == bytes(cases[0][0])
    assert folder.read(f"request/{held(folder)[-1]}") == b"PK\3\4"
    for uid, (_, cause) in enumerate(cases, 1):
        (line,) = [line for line in folder.log.splitlines() if f"mail {uid} is not taken" in line]
        assert cause in line
    assert FAMILY_NAME not in folder.log


def test_a_held_mail_is_not_sent_even_where_any_bytes_are_a_message(smm, folder, registry, mailbox):
    folder.configure({"Type": "RAW", "Format": "FILE"})
    mailbox.add(mail("I am away.\n", headers={"Auto-Submitted": "auto-replied"}))
    assert [smm.once(folder).status for _ in range(2)] == [REJECTED_OR_HELD] * 2
    assert (registry.connections, len(held(folder))) == ([], 1)


def test_a_mail_over_the_limit_stays_and_is_told_of(smm, folder, registry, mailbox, dovecot):
    mailbox.client.select()
    # Dovecot believes the sizes in a file's name, so this one needs no content.
    new = dovecot.path / "homes" / mailbox.user.split("@")[0] / "mail" / "new"
    with open(new / "1.big,S=70000000,W=70000000", "wb") as file:
        file.truncate(70_000_000)
    mailbox.client.select()
    mailbox.add(mail("x", vxu("M1")))
    assert smm.once(folder).status == REJECTED_OR_HELD
    assert registry.control_ids == ["M1"]
    assert b"over 64 MB" in folder.read(f"request/{held(folder)[0]}")
    assert mailbox.flags()[0] == set()


def test_a_person_reading_the_mailbox_changes_nothing(smm, folder, registry, mailbox):
    mailbox.add(mail("x", vxu("M1")), flags=SEEN)
    smm.once(folder)
    mailbox.clear_flags()
    mailbox.add(mail("x", vxu("M2")))
    daemon = smm.daemon(folder)
    wait_until(lambda: len(registry.requests) == 2 and mailbox.flags()[1])
    daemon.stop()
    assert registry.control_ids == ["M1", "M2"]
    assert mailbox.flags()[0] == set()


def test_a_mailbox_that_is_numbered_anew(smm, folder, registry, mailbox):
    name = '"Mu&APE-oz &- co"'
    folder.configure({"Source URL": f"imap://127.0.0.1:{mailbox.server.port}/Muñoz & co"})
    mailbox.client.create(name)
    mailbox.add(mail("x", vxu("M1")), name=name)
    smm.once(folder)
    (flags,) = mailbox.flags(name)
    mailbox.client.select()
    mailbox.client.delete(name)
    mailbox.client.create(name)
    mailbox.add(mail("x", vxu("M2")), name=name)
    mailbox.add(mail("x", vxu("M1")), " ".join(flags), name)
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.control_ids == ["M1", "M2"]


def test_a_repeat_has_the_same_sender_id_and_content(smm, folder, registry, mailbox):
    folder.configure({"Duplicate Window": "1h"})
    for sender, token, control_id in ["a11", "a11", "b11", "a21", "a12"]:
        headers = {"From": f"{sender}@clinic.test", "Message-ID": f"<{token}@clinic.test>"}
        mailbox.add(mail("x", vxu(control_id), headers=headers))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.control_ids == ["1", "1", "1", "2"]
    assert all(mailbox.flags())


def test_each_mail_is_stored_once_through_crashes(smm, folder, mailbox):
    as_inbox(folder)
    messages = vxus(150)
    for message in messages:
        mailbox.add(mail("x", message))
    for marked in (1, 10, 40):
        daemon = smm.daemon(folder)
        wait_until(lambda: sum(map(bool, mailbox.flags())) >= marked)
        daemon.kill()
    smm.once(folder)
    assert b"".join(received(folder)) == b"".join(messages)
    assert all(SEEN in flags for flags in mailbox.flags())


def test_mail_waits_in_the_mailbox_while_too_much_is_waiting(smm, folder, registry, mailbox):
    folder.configure({"Max Waiting": "1"})
    registry.stall_at("M1")
    for message in vxus(4):
        mailbox.add(mail("x", message))
    smm.daemon(folder)
    wait_until(lambda: registry.requests)
    assert stays_true(lambda: not any(mailbox.flags()[1:]), 0.3)
    registry.release()
    wait_until(lambda: registry.control_ids == ["M1", "M2", "M3", "M4"])


def test_check_opens_the_mailbox_and_takes_nothing(smm, folder, mailbox):
    mailbox.add(mail("x", vxu("M1")))
    result = smm.run("check", "--connect", folder)
    assert (result.status, "count of mails is 1" in result.stdout) == (0, True)
    assert mailbox.flags() == [set()]


@pytest.mark.parametrize("change, words", [
    ({"Source Password": "wrong"}, "refused the login; check Source User Id"),
    ({"Source URL": "imaps://127.0.0.1:{port}/Missing"}, "no such mailbox"),
    ({"CA File": None}, "not trusted"),
    ({"Source URL": "imaps://me:secret@127.0.0.1/INBOX"}, "with no login in it"),
    ({"Source User Id": None}, "needs a login"),
])
def test_a_wrong_set_up_is_named(smm, folder, dovecot, change, words):
    folder.configure({key: value and value.format(port=dovecot.tls_port)
                      for key, value in change.items()})
    assert smm.once(folder).status == SETUP_PROBLEM
    assert words in folder.log and "secret" not in folder.log
    assert words in smm.run("check", "--connect", folder).stdout


def serve_script(listener, answers, heard):
    """Answers each command that starts with a key of `answers`, and hangs up at any other."""
    with listener.accept()[0] as peer, peer.makefile("rb") as lines:
        peer.sendall(b"* OK ready\r\n")
        for line in lines:
            heard.append(line)
            tag, command = line.split(b" ", 1)
            found = [text for start, text in answers.items() if command.startswith(start)]
            if not found:
                return
            peer.sendall(found[0].replace(b"TAG", tag))


def once_with_script(smm, folder, answers):
    heard = []
    answers = {b"CAPABILITY": b"* CAPABILITY IMAP4rev1\r\nTAG OK\r\n", b"LOGIN": b"TAG OK\r\n",
               **answers}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        folder.configure({"Source URL": f"imap://127.0.0.1:{listener.getsockname()[1]}"})
        threading.Thread(target=serve_script, args=(listener, answers, heard), daemon=True).start()
        return smm.once(folder).status, b"".join(heard)


def test_no_password_goes_to_a_server_that_lacks_the_starttls_that_is_due(smm, folder):
    status, heard = once_with_script(smm, folder, {})
    assert (status, b"LOGIN" in heard) == (SETUP_PROBLEM, False)
    assert "does not offer STARTTLS" in folder.log


def test_a_mail_that_was_stored_but_not_marked_is_only_marked(smm, folder):
    as_inbox(folder, **{"CA File": None})
    content = bytes(mail("x", vxu("M1")))
    answers = {
        b"SELECT": b"* 2 EXISTS\r\n* OK [UIDVALIDITY 5]\r\nTAG OK\r\n",
        b"UID FETCH 4 ": b"TAG NO damaged\r\n",
        b"UID FETCH 7 ": b"* 2 FETCH (BODY[]<0> {%d}\r\n%s UID 7)\r\nTAG OK\r\n"
                         % (len(content), content),
        b"UID FETCH": b"* 2 FETCH (UID 7 FLAGS ())\r\n* 1 FETCH (FLAGS () UID 4)\r\nTAG OK\r\n",
    }
    assert once_with_script(smm, folder, answers)[0] == TRY_LATER
    _, heard = once_with_script(smm, folder, answers | {b"UID STORE": b"TAG OK\r\n"})
    assert b"UID STORE 5:7 +FLAGS.SILENT (\\Seen)" in heard and b"BODY" not in heard
    assert received(folder) == [vxu("M1")]
    assert b"would not give it" in folder.read(f"request/{held(folder)[0]}")


def test_a_disclaimer_does_not_hide_the_document_in_the_text(smm, folder, mailbox):
    as_inbox(folder, Format="XML")
    disclaimer = b"For its addressee alone.", "text/plain", "disclaimer.txt"
    mailbox.add(mail("Hello\n\n<typed>1</typed>\n", disclaimer))
    mailbox.add(mail("<quoted>1</quoted>\n", disclaimer, b"<attached/>"))
    smm.once(folder)
    kept = folder.received
    assert b"<typed>1</typed>" in kept and b"<attached/>" in kept and b"quoted" not in kept


def test_a_failure_of_the_line_names_source_url(smm, folder, mailbox):
    for port in (free_port(), mailbox.server.port):
        as_inbox(folder, **{"Source URL": f"imaps://127.0.0.1:{port}/INBOX"})
        assert smm.once(folder).status in (TRY_LATER, SETUP_PROBLEM)
    as_inbox(folder, **mailbox.settings, **{"CA File": None})
    assert smm.once(folder).status == SETUP_PROBLEM
    for words in ("check Source URL and the firewall", "check Source URL and its port",
                  "name in Source URL"):
        assert words in folder.log
    assert "the URL" not in folder.log and "registry's" not in folder.log


@pytest.mark.parametrize("settings, fault", [
    ({"Allow From": "10.0.0.1"}, "Allow From is for a port"),
    ({"Client CA File": "ca.pem"}, "Client CA File is for a port"),
    ({"Source Password": None}, "needs a login"),
])
def test_keys_that_cannot_work_for_mail_are_refused(smm, folder, settings, fault):
    folder.configure(settings)
    result = smm.run("check", folder)
    assert result.status == SETUP_PROBLEM and fault in result.stdout + result.stderr
