"""A row for the MAIL source, against a bare IMAP client of the same Dovecot."""

import email.message
import email.policy
import shutil
import ssl
import time
from contextlib import closing
from imaplib import IMAP4_SSL
from pathlib import Path

import documents
from checks import Skipped, check
from figures import Figure, Round, Row
from harness.certificates import Authority
from harness.dovecot import IMAP_PASSWORD, Dovecot, Mailbox
from hub import new_hub
from messages import Message
from movers import Mover
from rig import Rig

SIZES = [("1.7 KB", 300, 1_700), ("1 MB", 20, 1_000_000)]


def _mail(message: Message) -> bytes:
    mail = email.message.EmailMessage(email.policy.SMTP)
    mail["From"] = "ship@example.org"
    mail["Message-ID"] = f"<{message.control_id}@example.org>"
    mail.set_content("The manifest is attached.")
    mail.add_attachment(message.text, "application", "xml", filename="manifest.xml")
    return mail.as_bytes()


def _time_bare_client(box: Mailbox, authority: Path, mails: list[bytes]) -> float:
    """Fetches each mail and marks it, and neither decodes nor stores it."""
    start = time.monotonic()
    client = IMAP4_SSL("127.0.0.1", box.server.tls_port,
                       ssl_context=ssl.create_default_context(cafile=authority))
    client.login(box.user, IMAP_PASSWORD)
    client.select()
    for number, mail in enumerate(mails, 1):
        fetched = client.fetch(str(number), "(BODY.PEEK[])")[1][0]
        check(isinstance(fetched, tuple) and fetched[1] == mail, "the bare client lost a mail")
        client.store(str(number), "+FLAGS.SILENT", "(\\Seen)")
    return time.monotonic() - start


def _start_server(folder: Path) -> Dovecot:
    if not shutil.which("dovecot", path="/usr/sbin"):
        raise Skipped("dovecot-imapd is not installed")
    return Dovecot(Authority(folder))


def mail(rig: Rig, mover: Mover) -> Round:
    measured: Round = {}
    with closing(_start_server(rig.new_folder())) as server:
        authority = rig.new_folder() / "ca.pem"
        authority.write_bytes(server.authority.pem)
        for name, count, size in SIZES:
            batch = documents.xml(rig.scaled(count), size)
            mails = [_mail(message) for message in batch]
            bare, box = Mailbox(server), Mailbox(server)
            for each in mails:
                bare.add(each)
                box.add(each)
            bare_seconds = _time_bare_client(bare, authority, mails)
            settings = box.settings | {"Format": "XML", "CA File": authority.name}
            config = [f"{key}: {value}" for key, value in settings.items()]
            rig.flush_disk()
            start = time.time()
            with new_hub(rig, mover, rig.free, {"inbox": config}, [authority]) as hub:
                seconds = hub.collect_whole(batch) - start
                measured |= {
                    Figure(f"{name}, mails/s"): len(batch) / seconds,
                    Figure(f"{name}, share of the bare client", 2): bare_seconds / seconds,
                    Figure(f"{name}, peak RSS, MB", 1): hub.running.usage().peak_megabytes,
                }
    return measured


MAIL = {
    "mail": Row("A mailbox of 300 small attachments, and of 20 large; smm's start to the last in "
                "the inbox", mail),
}
