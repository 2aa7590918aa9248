"""Type: MAIL, against Exim; and against aiosmtpd, which can be told to refuse."""

import asyncio
import random

import pytest

from harness.folder import Folder
from harness.listeners import SmtpServer
from harness.mail_servers import MAIL_PASSWORD, MAIL_USER, Exim
from harness.messages import FAMILY_NAME, vxu, vxus
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM, TRY_LATER
from harness.tls import server_tls
from harness.waiting import wait_until


class Relay(SmtpServer):
    """`answers` maps MAIL, RCPT, DATA or QUIT to its next replies; None is the usual one."""

    def __init__(self, tls=None):
        self.answers, self.peers = {}, set()
        super().__init__(tls, data_size_limit=50_000)
        self.url = f"{'smtps' if tls else 'smtp'}://{self.address}"

    def _answer(self, command):
        waiting = self.answers.get(command)
        return waiting and waiting.pop(0) or "250 OK"

    async def handle_MAIL(self, server, session, envelope, address, options):
        envelope.mail_from = address
        return self._answer("MAIL")

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self._answer("RCPT")

    async def handle_DATA(self, server, session, envelope):
        self.peers.add(session.peer)
        await super().handle_DATA(server, session, envelope)
        answer = self._answer("DATA")
        return await asyncio.Future() if answer == "never" else answer

    async def handle_QUIT(self, server, session, envelope):
        return await asyncio.Future() if self._answer("QUIT") == "never" else "221 Bye"


@pytest.fixture
def relay():
    server = Relay()
    yield server
    server.close()


@pytest.fixture
def folder(root, registry, relay):
    return Folder(root / "clinic", registry, {
        "Type": "MAIL", "URL": relay.url, "Mail From": "smm@clinic.test", "User Id": None,
        "Password": None, "CA File": None, "Mail To": "one@state.test; two@state.test"})


@pytest.fixture
def exim(authority, folder):
    server = Exim(authority, ["one", "two"])
    folder.configure({"URL": f"smtp://{server.address}", "CA File": "ca.pem",
                      "User Id": MAIL_USER, "Password": MAIL_PASSWORD})
    yield server
    server.close()


def attachment(mail):
    (part,) = mail.iter_attachments()
    return part


def content(mail):
    return attachment(mail).get_payload(decode=True)


def test_any_bytes_reach_each_recipient(smm, folder, exim):
    files = [b"\r\n.\r\n.\n..\r" + b"x" * 5000, random.Random(1).randbytes(300_000), b""]
    folder.configure({"Format": "FILE"})
    for number, bytes_ in enumerate(files):
        folder.drop(f"{FAMILY_NAME}{number}.pdf", bytes_)
    assert smm.once(folder).status == ALL_ACCEPTED
    for mailbox in "one", "two":
        wait_until(lambda: len(exim.mails(mailbox)) == len(files))
        assert sorted(map(content, exim.mails(mailbox))) == sorted(files)
    for mail in exim.mails("one"):
        assert attachment(mail).get_filename().endswith(".pdf")
        assert FAMILY_NAME not in mail.as_string() and not mail.defects


def test_a_refused_login_or_recipient_is_a_set_up_problem(smm, folder, exim):
    assert "refused no login" in smm.run("check", "--connect", folder).stdout
    folder.drop("a.hl7", vxu("M1"))
    for change, words in [({"Mail To": "one@state.test, gone@state.test"}, "check Mail To"),
                          ({"Password": "wrong"}, "refused the login"),
                          ({"User Id": None}, "wants a login")]:
        folder.configure(change)
        assert smm.once(folder).status == SETUP_PROBLEM
        assert words in folder.log
    assert exim.mails("one") == []


def test_one_connection_carries_many_and_is_renewed_when_worn_out(smm, folder, relay):
    relay.answers["MAIL"] = [None] * 10 + ["421 too many messages"]
    folder.drop("a.hl7", *vxus(20))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert list(map(content, relay.mails)) == vxus(20)
    assert len(relay.peers) == 2
    assert len({mail["Message-ID"] for mail in relay.mails}) == 20
    assert folder.read("sent/a.hl7") == b"".join(vxus(20))


def test_a_server_that_says_no_goodbye_is_not_waited_for(smm, folder, relay):
    relay.answers["QUIT"] = ["never"]
    folder.configure({"Timeout": "10m"})
    folder.drop("a.hl7", vxu("M1"))
    assert smm.once(folder).status == ALL_ACCEPTED
    wait_until(lambda: not relay.answers["QUIT"])


def test_the_message_id_lasts_through_retries_and_restarts(smm, folder, relay):
    relay.answers["DATA"] = ["451 not now", "never"]
    folder.drop("a.hl7", vxu("M1"))
    assert smm.once(folder).status == TRY_LATER
    daemon = smm.daemon(folder)
    wait_until(lambda: len(relay.mails) == 2)
    assert daemon.stop().status == 0
    assert smm.once(folder).status == ALL_ACCEPTED
    assert (len(relay.mails), len({mail["Message-ID"] for mail in relay.mails})) == (3, 1)


@pytest.mark.parametrize("command, answer, status", [
    ("RCPT", "450 greylisted", TRY_LATER),
    ("MAIL", "550 not you", SETUP_PROBLEM),
    ("RCPT", "552 mailbox full", SETUP_PROBLEM),
    ("DATA", "550 5.7.60 may not send as this sender", SETUP_PROBLEM),
    ("RCPT", "552 5.3.4 too big", REJECTED_OR_HELD),
    ("DATA", f"554 5.7.1 the word {FAMILY_NAME} looks like spam", REJECTED_OR_HELD),
])
def test_what_a_refusal_means(smm, folder, relay, command, answer, status):
    relay.answers[command] = [answer]
    folder.drop("a.hl7", vxu("M1"), vxu("M2"))
    assert smm.once(folder).status == status
    assert FAMILY_NAME not in folder.log
    if status == REJECTED_OR_HELD:
        message, comments = folder.rejected("a.rejected.hl7")
        assert (message, answer[:3] in comments) == (vxu("M1"), True)
        assert content(relay.mails[-1]) == vxu("M2")
    else:
        assert answer[:3] in folder.log


def test_a_message_over_the_servers_size_is_rejected(smm, folder, relay):
    folder.drop("a.hl7", vxu("M1"), vxu("M2", "NTE|" + "x" * 60_000), vxu("M3"))
    assert smm.once(folder).status == REJECTED_OR_HELD
    assert "too large" in folder.rejected("a.rejected.hl7")[1]
    assert list(map(content, relay.mails)) == [vxu("M1"), vxu("M3")]


def test_labels_stay_text_in_headers(smm, folder, relay):
    folder.configure({"Mail Subject": "Año {type} {Control Id} {file}", "Mail File Name": "{file}"})
    folder.drop('ñ"\r\nBcc: x.hl7', vxu("=?x?"))
    assert smm.once(folder).status == ALL_ACCEPTED
    (mail,) = relay.mails
    name = 'ñ"\\x0D\\x0ABcc: x.hl7'
    assert mail["Subject"].startswith("Año VXU") and mail["Subject"].endswith(f"=?x? {name}")
    assert attachment(mail).get_filename() == name.replace("\\", "_")
    assert "Bcc" not in mail and "Bcc" not in attachment(mail)


def test_a_message_in_the_body_keeps_its_bytes_and_names_its_charset(smm, folder, relay):
    text = vxu("M1", name="Muñoz", charset="8859/1").decode()
    folder.configure({"Mail In Body": "yes"})
    folder.drop("a.hl7", text.encode("latin-1"))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert relay.mails[0].get_payload(decode=True) == text.encode("latin-1")
    assert relay.mails[0].get_content() == text


@pytest.mark.parametrize("change, words", [
    ({"CA File": "ca.pem"}, "does not offer STARTTLS"),
    ({"Mail To": None}, "Mail To:"),
    ({"Mail To": "Ann <a@state.test>"}, "bare addresses"),
    ({"Mail From": None}, "Mail From:"),
    ({"Mail Subject": "{patient}"}, "Mail Subject may have braces only"),
    ({"URL": "https://127.0.0.1/"}, "smtp://host:587"),
])
def test_a_wrong_set_up_is_named(smm, folder, change, words):
    folder.configure(change)
    result = smm.run("check", "--connect", folder)
    assert (result.status, words in result.stdout) == (SETUP_PROBLEM, True)


def test_smtps_needs_a_certificate_that_is_trusted(smm, folder, authority):
    relay = Relay(server_tls(authority.issue()))
    folder.configure({"URL": relay.url})
    folder.drop("a.hl7", vxu("M1"))
    assert (smm.once(folder).status, relay.mails) == (SETUP_PROBLEM, [])
    folder.configure({"CA File": "ca.pem"})
    assert smm.once(folder).status == ALL_ACCEPTED
    relay.close()
    assert [part.get_payload(decode=True) for part in relay.mails[0].get_payload()] == [vxu("M1")]
