"""Every source and every transport goes through the features that all of them share.

A new one needs a row here. The dialects of SOAP are one transport, and have one row.
"""

import contextlib
import json
import os
import re
import time
import uuid

import pytest

from harness import bringers
from harness.dovecot import Mailbox
from harness.folder import Folder
from harness.hub import new_inbox
from harness.listeners import MailServer, Webhook
from harness.messages import ack, control_id_of, vxu
from harness.mllp import MllpRegistry
from harness.ports import free_port
from harness.process import SETUP_PROBLEM
from harness.replies import Reply
from harness.senders import NO_DESTINATION
from harness.shared import CHECKOUT
from harness.sites import LOGIN, SECRET, SITE
from harness.waiting import stays_true, wait_until
from harness.web import Site

DAY = 24 * 3600
OUTPUTS = ["backup", "sent", "response", "history"]
SHARED = {"Settle Time": "1ms", "Retry Schedule": "200ms", "Keep": "30d"}


def document(name):
    return f"<notice id='{name}'/>".encode()


def table_row(name):
    return json.dumps({"id": name}).encode() + b"\n"


def acknowledge(request):
    is_hl7 = request.body.startswith(b"MSH")
    return Reply(200, ack(control_id_of(request.body)), "text/plain") if is_hl7 else Reply(202)


def closed_port():
    return f"127.0.0.1:{free_port()}"


class Row:
    """Unless build() says otherwise, HL7 is dropped into `folder`, and posted to a service.

    build() gives the settings that are special, and the changes to them that bring `trouble`.
    """

    message = staticmethod(vxu)
    trouble = "outage"  # the alert that the changes raise
    waits_upstream = False  # while the folder is paused
    is_inbox = False

    def __init__(self, fixture, cleanup):
        self.fixture, self.cleanup = fixture, cleanup
        self.root, self.service = fixture("root"), fixture("service")
        self.service.answer = acknowledge
        self.folder = Folder(self.root / "row", self.service, {"Type": "RAW"} | SHARED)
        self.bringer = bringers.Dropper(self.folder)
        settings, self.mishap = self.build()
        self.folder.configure(settings)

    def own(self, server):
        return self.cleanup.enter_context(contextlib.closing(server))

    def peer(self, settings):
        """The other end, which the same daemon serves."""
        return Folder(self.root / "peer", self.service, {"Type": "RAW"} | SHARED | settings)

    def bring(self, *names):
        self.bringer.give(list(map(self.message, names)))

    def key_of(self, name):
        return name

    def delivered(self):
        return b"".join(request.body for request in self.service.requests)

    def arrived(self):
        return re.findall(r"\bNo\d\b", self.delivered().decode())


class NoSource(Row):
    def build(self):
        return {"Source": "none"}, {"URL": f"https://{closed_port()}"}


class Listener(Row):
    trouble = "setup-problem"
    more = {}

    def build(self):
        port = free_port()
        self.bringer = self.own(self.sender(port))
        return ({"Source": self.source, "Listen": f"127.0.0.1:{port}"} | self.more,
                {"Listen": f"127.0.0.1:{self.service.port}"})


class FromMllp(Listener):
    source, sender = "MLLP", bringers.MllpSender


class FromTcp(Listener):
    source, sender = "TCP", bringers.TcpSender
    message, more = staticmethod(document), {"Format": "XML", "Ordering Key": "/notice/@id"}


class FromHttp(Listener):
    source, sender = "HTTP", bringers.HttpSender


class FromSoap(Listener):
    source, sender = "SOAP", bringers.SoapSender


class FromMail(Row):
    def build(self):
        mailbox = Mailbox(self.fixture("dovecot"))
        self.cleanup.callback(mailbox.client.logout)
        self.bringer = bringers.Mailer(mailbox)
        url = f"imap://127.0.0.1:{mailbox.server.port}/INBOX"
        return (mailbox.settings | {"Source URL": url, "Schedule": "every 500ms"},
                {"Source URL": f"imap://{closed_port()}/INBOX"})


class FromLink(Listener):
    def build(self):
        address = closed_port()
        self.bringer = bringers.Dropper(self.peer(
            {"Type": "SMM", "URL": f"smm://{address}", "User Id": SITE, "Password": SECRET}))
        return ({"Source": "SMM", "Listen": address} | LOGIN,
                {"Listen": f"127.0.0.1:{self.service.port}"})


class FromTable(Row):
    trouble = "setup-problem"

    def build(self):
        self.database = self.fixture("new_database")("sqlite")
        self.database.run("CREATE TABLE t (id text PRIMARY KEY, at timestamp)")
        return ({"Source": "SQL", "Source Database": self.database.connection, "Source Table": "t",
                 "Changed Column": "at", "Schedule": "every 200ms"}, {"Source Table": "missing"})

    def bring(self, *names):
        for name in names:
            self.database.run("INSERT INTO t VALUES (?, datetime())", name)

    def key_of(self, name):
        return f't "id":"{name}"'


def ends_of_a_queue(broker):
    queue = f"q{uuid.uuid4().hex[:8]}"
    return (NO_DESTINATION | SHARED
            | {"Type": "AMQP", "URL": broker.url, "Queue": queue, "Partitions": 1},
            {"Source": "AMQP", "Source URL": broker.url, "Source Queue": queue, "Partitions": 1})


class FromBroker(Row):
    waits_upstream = True

    def build(self):
        origin, worker = ends_of_a_queue(self.fixture("broker"))
        self.bringer = bringers.Dropper(self.peer(origin))
        return worker, {"Source URL": f"amqp://{closed_port()}"}


class ByHttp(Row):
    def build(self):
        return self.settings, {"URL": f"https://{closed_port()}"}


class Raw(ByHttp):
    settings = {"Type": "RAW"}


class Post(ByHttp):
    settings = {"Type": "POST", "Authentication Method": "BASIC"}


class SoapDocument(ByHttp):
    message, settings = staticmethod(document), {"Type": "SOAP Document"} | FromTcp.more


class Soap(Row):
    def build(self):
        self.registry = self.fixture("registry")
        return {"Type": "SOAP", "URL": self.registry.url}, {"URL": f"https://{closed_port()}"}

    def arrived(self):
        return self.registry.control_ids


class Mllp(Soap):
    def build(self):
        self.registry = self.own(MllpRegistry(self.service.authority))
        return {"Type": "MLLP", "URL": self.registry.url}, {"URL": f"mllp://{closed_port()}"}


class Mail(Row):
    def build(self):
        self.server = self.own(MailServer())
        return ({"Type": "MAIL", "URL": f"smtp://{self.server.address}", "User Id": None,
                 "Password": None, "CA File": None, "Mail From": "a@mail.test",
                 "Mail To": "b@mail.test"},
                {"URL": f"smtp://{closed_port()}"})

    def delivered(self):
        return b"".join(part.get_payload(decode=True) for mail in self.server.mails
                        for part in mail.iter_attachments())


class Route(Row):
    trouble = "setup-problem"

    def build(self):
        self.peer({})
        return (NO_DESTINATION | SHARED | {"Type": "ROUTE", "Routes": "\n+ * -> ../peer"},
                {"Routes": "\n+ * -> ../missing"})


class Link(Row):
    def build(self):
        address = closed_port()
        self.peer({"Source": "SMM", "Listen": address} | LOGIN)
        return ({"Type": "SMM", "URL": f"smm://{address}", "User Id": SITE, "Password": SECRET},
                {"URL": f"smm://{closed_port()}"})


class Table(Row):
    message, trouble = staticmethod(table_row), "setup-problem"

    def build(self):
        self.database = self.fixture("new_database")("sqlite")
        self.database.run("CREATE TABLE t (id text PRIMARY KEY)")
        return (NO_DESTINATION | SHARED | {"Type": "SQL", "Database": self.database.connection,
                                           "Table": "t", "Ordering Key": "id"},
                {"Table": "missing"})

    def arrived(self):
        return [name for name, in self.database.run("SELECT id FROM t ORDER BY rowid")]


class Broker(Row):
    def build(self):
        origin, worker = ends_of_a_queue(self.fixture("broker"))
        self.peer(worker)
        return origin, {"URL": f"amqp://{closed_port()}"}


class Inbox(FromMllp):
    more, is_inbox = NO_DESTINATION, True

    def delivered(self):
        return self.folder.received


SOURCES = {"none": NoSource, "MLLP": FromMllp, "TCP": FromTcp, "HTTP": FromHttp, "SOAP": FromSoap,
           "MAIL": FromMail, "SMM": FromLink, "SQL": FromTable, "AMQP": FromBroker}
TYPES = {"SOAP": Soap, "POST": Post, "RAW": Raw, "MLLP": Mllp, "SOAP Document": SoapDocument,
         "ROUTE": Route, "MAIL": Mail, "SMM": Link, "SQL": Table, "AMQP": Broker, "inbox": Inbox}


class Tour:
    """One daemon, which takes a row through the features in turn."""

    def __init__(self, smm, row):
        self.smm, self.row, self.folder = smm, row, row.folder
        self.webhook = row.own(Webhook())
        self.site = Site(row.root)
        with open(self.site.ini, "a") as ini:
            ini.write(f"[alerts]\nwebhook = {self.webhook.url}\ninterval = 200ms\n"
                      "outage_after = 0\nlow_disk = 1\nbacklog_size = 2\n")
        self.names = []
        self.sound = {key: self.folder.settings[key] for key in row.mishap}

    def bring(self, count):
        new = [f"No{len(self.names) + number}" for number in range(count)]
        self.names += new
        self.row.bring(*new)

    def wait_for_alert(self, condition, state):
        wait_until(lambda: any(
            (alert["condition"], alert["state"], alert["path"])
            == (condition, state, str(self.folder.path))
            for letter in self.webhook.letters for alert in letter["alerts"]))

    def wait_for_metrics(self, **due):
        """Seldom, as a scrape may be two seconds old."""
        pattern = rf'^smm_(\w+){{path="{re.escape(str(self.folder.path))}".*}} (\d+)$'
        wait_until(lambda: {(name, str(value)) for name, value in due.items()}
                   <= set(re.findall(pattern, self.site.ask("/metrics").text, re.M)))

    def wait_for_status(self, **due):
        wait_until(lambda: due.items() <= self.status().items())

    def status(self):
        return self.smm.facts(self.folder)

    def find(self, name):
        return self.smm.run("find", self.row.key_of(name), self.folder).stdout

    def trouble_shows(self):
        self.folder.configure(self.row.mishap)
        self.row.cleanup.callback(self.site.start(self.smm).daemon.stop)
        self.bring(1)
        self.wait_for_alert(self.row.trouble, "began")
        wait_until(lambda: self.status()["problem"])
        if not isinstance(self.row, Listener):  # check leaves ports to the daemon
            assert self.smm.run("check", "--connect", self.folder).status == SETUP_PROBLEM

    def blocked_times_hold_messages_back(self):
        days = [time.strftime("%a", time.localtime(time.time() + n * DAY)) for n in (-1, 2)]
        self.folder.configure(self.sound | {"Blocked Times": "-".join(days)})
        self.folder.wait_for_marker("smm-is-disabled")
        assert stays_true(lambda: not self.row.arrived(), 0.2)
        # A source leaves the message with its sender.
        has_source = self.folder.settings.get("Source", "none") != "none"
        self.wait_for_status(waiting=0 if has_source else 1, accepted=0, health="well")
        self.folder.configure(
            {"Blocked Times": None, "Rate Limit": None if self.row.is_inbox else "2/s"})
        self.wait_for_alert(self.row.trouble, "recovered")
        wait_until(lambda: self.folder.history)
        self.wait_for_status(waiting=0, accepted=1, health="well")

    def check_reaches_both_ends(self):
        run = self.smm.run("check", "--connect", self.folder)
        assert run.status == 0 and ": ok: " in run.stdout, run.stdout

    def pause_holds_messages_back(self):
        assert self.smm.run("pause", self.folder).status == 0
        self.folder.wait_for_marker("smm-is-disabled")
        self.bring(3)
        waiting = 0 if self.row.waits_upstream else 3
        if waiting:
            self.wait_for_alert("backlog", "began")
            wait_until(lambda: self.find(self.names[-1]).startswith("waiting"))
        self.wait_for_status(waiting=waiting, accepted=1, paused=True)
        assert stays_true(lambda: len(self.row.arrived()) <= 1, 0.2)
        self.wait_for_metrics(waiting_messages=waiting, accepted_messages_total=1, paused=1)

    def rate_limit_spaces_them(self):
        """Even a transport that takes many at once gets only a second's share."""
        since = time.monotonic()
        assert self.smm.run("resume", self.folder).status == 0
        wait_until(lambda: len(self.row.arrived()) == 4)
        assert time.monotonic() - since > 0.99
        if not self.row.waits_upstream:
            self.wait_for_alert("backlog", "recovered")

    def all_is_accounted_for(self):
        wait_until(lambda: len(self.folder.history) == len(self.names))
        wait_until(lambda: self.row.arrived() == self.names)
        self.wait_for_status(waiting=0, accepted=len(self.names), paused=False, health="well")
        assert self.find(self.names[-1]).startswith(("accepted", "passed on"))

    def keep_removes_what_is_old(self):
        def outputs():
            return [f"{place}/{name}" for place in OUTPUTS for name in self.folder.names(place)]

        wait_until(lambda: self.row.is_inbox or not self.folder.names("request"))
        assert self.site.daemon.stop().status == 0
        for name in outputs():
            os.utime(self.folder / name, (time.time() - 31 * DAY,) * 2)
        assert self.smm.once(self.folder).status == 0
        assert outputs() == [] and self.row.arrived() == self.names
        assert self.status()["accepted"] == len(self.names)


@pytest.mark.parametrize("new_row", [
    pytest.param(row, id=f"{side}-{name}",
                 marks=[pytest.mark.xdist_group("broker")] if name == "AMQP" else [])
    for side, rows in {"from": SOURCES, "to": TYPES}.items() for name, row in rows.items()])
def test_the_features_work(smm, request, new_row):
    with contextlib.ExitStack() as cleanup:
        row = new_row(request.getfixturevalue, cleanup)
        checked = smm.run("check", row.root)
        if "built without" in checked.stdout:
            pytest.skip(checked.stdout)
        assert checked.status == 0, checked.stdout

        tour = Tour(smm, row)
        tour.trouble_shows()
        tour.blocked_times_hold_messages_back()
        tour.check_reaches_both_ends()
        if row.is_inbox:
            tour.wait_for_metrics(waiting_messages=0, accepted_messages_total=1, health=0)
        else:
            tour.pause_holds_messages_back()
            tour.rate_limit_spaces_them()
        tour.all_is_accounted_for()
        tour.keep_removes_what_is_old()


@pytest.mark.parametrize("idle", [
    {"Rate Limit": "2/s"}, {"Blocked Times": "Sun"},
    {"Enable Time Start": "8:00", "Enable Time End": "17:00"},
], ids=lambda idle: next(iter(idle)))
def test_check_says_what_cannot_hold_back_an_inbox(smm, root, registry, idle):
    run = smm.run("check", new_inbox(root / "inbox", registry, **idle))
    assert run.status == SETUP_PROBLEM
    assert f"{next(iter(idle))} has no effect in this inbox" in run.stdout


def test_an_inbox_cannot_be_paused(smm, root, registry):
    inbox = new_inbox(root / "inbox", registry)
    run = smm.run("pause", inbox)
    assert run.status == 1 and "this is an inbox" in run.stderr
    assert "not paused" in smm.run("resume", inbox).stdout


def test_every_source_and_transport_has_a_row(smm, folder):
    folder.configure({"Source": "?", "Type": "?"})
    known = {key: set(names.split(", ")) for key, names in re.findall(
        r"(Source|Type) must be one of: ([^;\n]+)", smm.run("check", folder).stdout)}
    dialects = re.findall(r'"([\w ]+)"', (CHECKOUT / "src/transport/soap_dialects.c").read_text())
    assert known["Source"] | {"none"} == set(SOURCES)
    assert known["Type"] - set(dialects) | {"SOAP", "inbox"} == set(TYPES)
