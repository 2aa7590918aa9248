"""The ways by which messages come to smm and pass through it. Add a new one to FLOWS.

A flow's build() makes folders with sending(), inbox() and router(), which also name their ends, and
adds its senders. Each Root is served by an smm of its own.
"""

import contextlib
import re

from harness.bad_line import BadLine
from harness.bringers import Dropper, HttpSender, Mailer, MllpSender, SoapSender, TcpSender
from harness.dovecot import Mailbox
from harness.folder import Folder
from harness.messages import ack, control_id_of, split, vxu
from harness.mllp import MllpRegistry, frame
from harness.ports import free_port
from harness.senders import NO_DESTINATION
from harness.sites import LOGIN, SECRET, SITE

from .flow_checker import (
    End, check_flow, check_nothing_is_left, check_outcomes, check_reasons, missing,
)

BRISK = {"Settle Time": "1ms", "Retry Schedule": "100ms"}


class Root:
    def __init__(self, path):
        self.path = path

    def __fspath__(self):
        return str(self.path)


def files_in(folder, place):
    return {
        name: folder.read(f"{place}/{name}") for name in folder.names(place) if name[0] != "."
    }


class Flow:
    screened = True  # each message is to be queued once, however often it is brought
    burst = 150  # messages from each sender that keep smm busy for a moment
    split = staticmethod(split)
    new_registry = MllpRegistry

    def __init__(self, place, fixture):
        """fixture(name) gives one of pytest's."""
        self.fixture = fixture
        self.roots = [Root(place / "root")]
        self.folders, self.senders, self.inboxes, self._ends = [], [], [], []
        self.cleanup = contextlib.ExitStack()
        self.registry = self.new_registry(fixture("authority"))
        self.cleanup.callback(self.registry.close)
        self._made = 0
        self.build()

    def close(self):
        for sender in self.senders:
            sender.close()
        self.cleanup.close()

    def message(self, number):
        return vxu(f"M{number}")

    def give(self, count):
        """Has each sender bring so many more."""
        for sender in self.senders:
            sender.give([self.message(self._made + number) for number in range(count)])
            self._made += count

    # For build()

    def folder(self, name, settings, root=0):
        self.folders.append(Folder(self.roots[root].path / name, self.registry, BRISK | settings))
        return self.folders[-1]

    def end(self, folder, place, ending="", **options):
        def read():
            messages = [
                message for name, data in files_in(folder, place).items() if name.endswith(ending)
                for message in self.split(data)
            ]
            return End(f"{folder.path.name}/{place}", messages, **options)

        self._ends.append(read)

    def sending(self, name, settings, root=0, **options):
        folder = self.folder(name, {"Type": "MLLP"} | settings, root)
        self.end(folder, "sent", **options)
        self._ends.append(
            lambda: End("the registry", self.registry.messages, is_peer=True, **options))
        return folder

    def inbox(self, name, settings, root=0, **options):
        folder = self.folder(name, NO_DESTINATION | {"Source": "none"} | settings, root)
        self.inboxes.append(folder)
        self.end(folder, "request", **options)
        return folder

    def router(self, name, settings, *lines, root=0):
        routes = {"Type": "ROUTE", "Routes": "".join(f"\n+ {line}" for line in lines)}
        return self.folder(name, NO_DESTINATION | BRISK | settings | routes, root)

    def listening(self, source, new_sender):
        """The settings of a folder to which two such senders come."""
        port = free_port()
        self.senders += [new_sender(port), new_sender(port)]
        window = "1h" if self.screened else None
        return {"Source": source, "Listen": f"127.0.0.1:{port}", "Duplicate Window": window}

    # For scenarios

    @property
    def accounts(self):
        return [sender.account() for sender in self.senders]

    @property
    def is_acknowledged(self):
        return all(account.acknowledged == len(account.messages) for account in self.accounts)

    @property
    def is_through(self):
        return self.is_acknowledged and not any(
            missing(self.accounts, read()) for read in self._ends)

    def check(self, resends):
        """Once smm has finished. Returns what to count."""
        accounts = self.accounts
        resent = check_flow(accounts, [read() for read in self._ends], self.screened, resends)
        for folder in self.folders:
            check_reasons(files_in(folder, "request"), self.split)
            check_nothing_is_left(folder, folder in self.inboxes)
        return {
            "messages": self._made,
            "repeated by senders": sum(account.tries.total() for account in accounts) - self._made,
            "resent to the registry": resent,
        }


class Mllp(Flow):
    def build(self):
        self.sending("in", self.listening("MLLP", MllpSender))


class Unscreened(Flow):
    """The defaults: no Duplicate Window."""

    screened = False

    def build(self):
        self.inbox("in", self.listening("MLLP", MllpSender))


class Replying(Flow):
    """Only the registry's own answer will do."""

    burst = 20

    class Asker(MllpSender):
        def is_good(self, answer, message):
            return answer == ack(control_id_of(message))

    def build(self):
        self.sending("in", self.listening("MLLP", self.Asker) | {"Reply": "destination"})


class Tcp(Flow):
    """XML, of which a route passes the notices on and rejects the letters."""

    burst = 20  # each is a request of its own

    def message(self, number):
        kind = "letter" if number % 3 == 1 else "notice"
        return f"<{kind} id='{number}'><ship>Wren</ship></{kind}>".encode()

    @staticmethod
    def split(data):
        return [part.strip() for part in re.split(rb"(?=<\w+ id=)", data) if part.strip()]

    def build(self):
        xml = {"Format": "XML"}
        hub = self.router("hub", xml | self.listening("TCP", TcpSender), "xpath /notice -> ../in")
        self.end(hub, "request", ".rejected.xml", wants=lambda message: b"letter" in message)
        self.inbox("in", xml, wants=lambda message: b"notice" in message)


class Http(Flow):
    burst = 50

    def build(self):
        self.inbox("in", self.listening("HTTP", HttpSender))


class Soap(Flow):
    burst = 50

    def build(self):
        self.sending("in", self.listening("SOAP", SoapSender))


class Mail(Flow):
    """With no Duplicate Window to hide a mail that is fetched twice."""

    burst = 10

    def build(self):
        mailbox = Mailbox(self.fixture("dovecot"))
        self.cleanup.callback(mailbox.client.logout)
        url = f"imap://127.0.0.1:{mailbox.server.port}/INBOX"
        own = {"Source URL": url, "CA File": "ca.pem", "Schedule": "every 1s"}
        self.inbox("in", mailbox.settings | BRISK | own)
        self.senders.append(Mailer(mailbox))


class Routes(Flow):
    def build(self):
        self.senders.append(Dropper(self.router("hub", {}, "* -> ../out, ../in")))
        self.sending("out", {})
        self.inbox("in", {})


class Relay(Flow):
    """One smm sends to another."""

    burst = 50

    def build(self):
        self.roots.append(Root(self.roots[0].path.with_name("other")))
        address = f"127.0.0.1:{free_port()}"
        self.inbox("in", {"Source": "MLLP", "Listen": address, "Duplicate Window": "1h"}, root=1)
        self.near = self.folder("out", {"Type": "MLLP", "URL": f"mllp://{address}"})
        self.senders.append(Dropper(self.near))

    @property
    def is_through(self):
        """The first needs the second until it has heard that all came."""
        return not files_in(self.near, "request") and super().is_through


class Link(Flow):
    """The sender dials. A registry behind the receiver refuses some, and its answers go home."""

    burst = 50
    sender_dials = True
    reason = "no such vaccine"

    def build(self):
        self.roots.append(Root(self.roots[0].path.with_name("other")))
        port = free_port()
        self.line = self.cleanup.enter_context(contextlib.closing(BadLine(port)))
        self.replies = self.line.back if self.sender_dials else self.line.out
        url, listening = f"smm://127.0.0.1:{self.line.port}", {"Listen": f"127.0.0.1:{port}"}
        if self.sender_dials:
            near, far = {"URL": url, "User Id": SITE, "Password": SECRET}, listening
        else:
            near, far = listening | LOGIN, {"Source URL": url}
        own = NO_DESTINATION | BRISK | {"Type": "SMM", "Batch Size": 20}
        self.near = self.folder("out", own | near)
        self.end(self.near, "sent")
        self.senders.append(Dropper(self.near))
        self.build_receiver(BRISK | LOGIN | {"Source": "SMM"} | far)

    def build_receiver(self, settings):
        self.end(self.sending("in", settings, root=1), "backup")
        self.registry.answer = lambda request: [frame(self.reply_to(request.message))]

    def is_refused(self, message):
        return int(control_id_of(message)[1:]) % 3 == 1

    def reply_to(self, message):
        refusal = ("AE", self.reason) if self.is_refused(message) else ()
        return ack(control_id_of(message), *refusal)

    @property
    def is_through(self):
        return all(".rejected" in name for name in files_in(self.near, "request")) and (
            super().is_through)

    def check(self, resends):
        counts = super().check(resends)
        sent = split(b"".join(files_in(self.near, "sent").values()))
        check_outcomes(self.near, sent, self.is_refused, self.reply_to)
        for folder in self.folders:
            assert "does not remember" not in folder.log, "a crash was taken for a restore"
        return counts


class LinkFetched(Link):
    """The receiver dials."""

    sender_dials = False


class LinkInbox(Link):
    """Storing is acceptance. Some messages are so large that they go in pieces."""

    def message(self, number):
        notes = [f"NTE|{line}||{1000 * 'x'}" for line in range(270 if number % 100 == 1 else 0)]
        return vxu(f"M{number}", *notes)

    def build_receiver(self, settings):
        self.inbox("in", settings | {"Retry Schedule": None}, root=1)

    def is_refused(self, message):
        return False

    def reply_to(self, message):
        return b""


LINKS = {"link": Link, "link-fetched": LinkFetched, "link-inbox": LinkInbox}
FLOWS = {
    flow.__name__.lower(): flow
    for flow in [Mllp, Unscreened, Replying, Tcp, Http, Soap, Mail, Routes, Relay]
} | LINKS
