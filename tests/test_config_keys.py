"""What each key of smm.config.txt does. All the cases go through one run, a folder to each."""

import contextlib
import re
import time
from dataclasses import dataclass, field

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12

from harness.certificates import Authority
from harness.clock import zone_at_noon
from harness.folder import Folder
from harness.messages import ack, message, vxu
from harness.process import ALL_ACCEPTED, SETUP_PROBLEM, TRY_LATER, Smm
from harness.registry import Registry
from harness.replies import Reply
from harness.waiting import stays_true, wait_until

HIDDEN = "PASSWORD_HIDDEN_BY_SMM|"
SECRET = "hush-hush"


def block(*lines, user="first", url="{url}"):
    """Lines that are added to it start at line 7."""
    start = ["Connection", "Label: IIS", "Type: SOAP", f"URL: {url}", f"User Id: {user}"]
    return "".join(f"{line}\n" for line in [*start, "CA File: ca.pem", *lines])


def member(facility, *lines, **options):
    return block(f"RXA Filter Facility Id: {facility}", *lines, user=facility, **options)


def window(start, end):
    return block(f"Enable Time Start: {start}", f"Enable Time End: {end}")


def saved_by_the_java(*more, label_line="Label: State IIS\n", kind="SOAP", url="{url}"):
    """In the order, and with the spaces, of its set-up page."""
    return (
        f"{'-' * 41}\nConnection\n{label_line}Type: {kind}\nURL: {url}\nUser Id: first\n"
        f"Other Id: 4711\nPassword: {HIDDEN}kUv6pfQYbUw=\nFacility Id: \n"
        f"Key Store Password: {HIDDEN}zX8wFkzjqOM=\nAck Type: DEFAULT\n"
        "Transfer Type: NEAR_REAL_TIME_LINK\nCA File: ca.pem\n"
    ) + "".join(f"{line}\n" for line in more)


def doses_at_a_b_and_c(control_id):
    groups = [
        segment
        for site in "ABC"
        for segment in (f"ORC|RE||{site}", f"RXA|0|1|20260102||20^DTaP^CVX|0.5|||00||^^^{site}")
    ]
    return message("VXU^V04^VXU_V04", control_id, "PID|1||P1^^^CLINIC^MR", *groups)


@dataclass
class Case:
    config: str
    finding: str = ""  # part of the only warning or fault; empty if there is none
    logins: dict = field(default_factory=lambda: {"first": ""})  # each user's password
    facility: str = "CLINIC"  # MSH-4, as it arrives
    files: dict = field(default_factory=dict)


ELSEWHERE = "{other_host}"

SENDING = {
    "java": Case(saved_by_the_java(), logins={"first": "Eight888"}),
    "java-with-rules": Case(
        saved_by_the_java("Custom Transformations: ", " + MSH-4=[OTHERID]", " + "),
        logins={"first": "Eight888"},
        facility="4711",
    ),
    "java-test-tool": Case(
        block(
            *["Bad User Id: u", "Bad Password: p", "Bad Facility Id: f", "AART Public Id Code: c"],
            *["AART Access Passcode: p", "TCH Forecast Tester Software Id: 1"],
            *["TCH Forecast Tester Task Group Id: 2", "Query Response Fields Not Returned: a, b"],
            *["Custom Transformations:", "+ MSH-4=OURS", "Assessment Transformations: "],
            *["+ MSH-4=1", "Custom Transformations:", "Cause Issues:", "+ MSH-4=2"],
            *["Custom Transformations:", "Scenario Transform for Adult", "+ MSH-4=3"],
            *["Custom Transformations:", "Test Case Transform for 1.2: ", "+ MSH-4=4"],
        ),
        facility="OURS",
    ),
    "java-purpose-in-later-block": Case(
        block() + saved_by_the_java(label_line="Label: Queries\nPurpose: Query"),
        ':10: this block has no Type; give "Type:" a line of its own',
    ),
    "hidden-odd": Case(
        block(f"Password: {HIDDEN}TYx61S1xFxWa+xvMlhjScGHkptTIWacD"),
        logins={"first": "p&ss<W0rd+1 long one"},
    ),
    "hidden-empty": Case(block(f"Password: {HIDDEN}")),
    "manual-still-sends": Case(block("Transfer Type: MANUAL")),
    "batch-adds-no-query": Case(block("Transfer Type: RECIPROCAL_BATCH_UPDATE")),
    "post-keys-on-soap": Case(
        block("Authentication Method: basic", "Set FieldName USERID: u", "Deduplicate:")
    ),
    "odd-authentication": Case(block("Authentication Method: BASIK"), 'nearest is "BASIC"'),
    "strip-xml-false": Case(block("Strip XML: false"), ":7: Strip XML is on whenever"),
    "deduplicate-no": Case(block("Deduplicate: no"), ":7: Deduplicate is on whenever"),
    "list-stays-open": Case(
        block("Custom Transformations:", "+ MSH-4=A", "", "Other Id: B", "+ MSH-4.2=[OTHERID]"),
        facility="A^B",
    ),
    "rule-in-no-list": Case(block("MSH-4=X"), r":7: .* as a rule, start it with \+"),
    "prose-among-rules": Case(block("Custom Transformations:", "fix this later", "# MSH-4=X")),
    "text-after-header": Case(block("Custom Transformations: MSH-4=X"), ":7: the text after"),
    "rule-of-unused-block": Case(
        block("Custom Transformations:") + block("+ MSH-4=THEIRS"), ":8: this block is not used"
    ),
    "secret-files": Case(
        block("URL:", "URL File: u", "Password File: p", "Other Id File: o")
        + "Custom Transformations:\n+ MSH-4=[OTHERID]\n",
        logins={"first": "abc"},
        facility="other",
        files={"u": "{url}\n", "p": f"{HIDDEN}zX8wFkzjqOM=\r\n", "o": "other"},
    ),
    "filter": Case(
        member("a", "Password: 1") + member("B", "Password: 2") + member("C", "Password:"),
        logins={"a": "1", "B": "2", "C": ""},
    ),
    "filter-off": Case(block() + member("B"), ":7: this block is not used: all messages go to the"),
    "no-id": Case(member("A") + block(), ":8: this block is not used: it has no", {"A": ""}),
    "first-of-purpose": Case(
        member("A", "Purpose: Update")
        + member("B", "Purpose: Update")
        + member("C", "Purpose: Update"),
        ":9: this block is not used: the first later block with each Purpose",
        {"A": "", "C": ""},
    ),
    "dropped-block-takes-no-purpose": Case(
        member("A") + "Connection\nPurpose: Query\n" + member("B", "Purpose: Query"),
        ":8: this block has no Type|:10: this block is not used",
        {"A": ""},
    ),
    "password-carries": Case(
        member("A", "Password: 1") + member("B") + member("C"), logins=dict.fromkeys("ABC", "1")
    ),
    "password-file-carries": Case(
        member("A", "URL:", "URL File: u", "Password File: p") + member("B"),
        logins=dict.fromkeys("AB", "1"),
        files={"u": "{url}", "p": "1"},
    ),
    "password-stays-with-its-host": Case(
        member("A", "Password: 1") + member("B", url=ELSEWHERE) + member("C"),
        ":9: this block has no Password, and that of line 8 does not carry over",
        {"A": "1", "B": "", "C": "1"},
    ),
    "switch-for-another-type": Case(
        block("Disable Certificate Check: true"), ":7: Disable Certificate Check has no effect"
    ),
    "java-with-notes-like-keys": Case(
        block("SOAP Version: 1.1", "Key: in the safe", "Partitions: 2"),
        ':7: SOAP Version has no effect without "Type: SOAP Document"|:8: Key has no effect'
        '|:9: Partitions has no effect without "Type: AMQP" or "Source: AMQP"',
    ),
    "switch-off": Case(block("Disable Certificate Check: on")),
    "window": Case(window("8:5", "24:00")),
    "window-in-seconds": Case(window("11:59:00", "12:30:00")),
    "window-am-pm": Case(window("12:00 AM", "1:00pm")),
    "window-past-midnight": Case(window("22:00", "13:00")),
    "window-start-only": Case(window("22:00", ""), ":7: Enable Time Start has no effect alone"),
    "window-end-only": Case(window("", "6:00"), ":8: Enable Time End has no effect alone"),
    "window-of-later-block": Case(
        member("A") + member("B", "Enable Time Start: 22:00", "Enable Time End: 23:00"),
        ":15: Enable Time Start has no effect here|:16: Enable Time End has no effect here",
        {"A": "", "B": ""},
    ),
}

FAULTY = {
    "no-block": Case("-----\nConnection\n", ":1: the file describes no connection"),
    "no-label": Case(block("Label:") + block(), ":1: this block has no Label"),
    "unknown-type": Case(block("Type: SOPA"), ':7: Type must be one of: .*nearest is "SOAP"'),
    "unknown-ack-type": Case(block("Ack Type: WEBIS"), ':7: Ack Type .*nearest is "WEBIZ"'),
    "empty-ack-type": Case(block("Ack Type:"), ":7: Ack Type must be"),
    "unused-transfer-type": Case(block() + block("Transfer Type: x"), ":13: Transfer Type must"),
    "bad-hidden": Case(block(f"Key Store Password: {HIDDEN}AAAA"), ":7: Key Store Password starts"),
    "java-purpose": Case(
        saved_by_the_java(label_line="Label: Queries\nPurpose: Query"), ":4: this block has no Type"
    ),
    "java-mllp": Case(saved_by_the_java(kind="MLLP", url=""), r":\d: .*URL"),
    "item-in-no-list": Case(block(f"+ MSH-8={SECRET}"), r":7: this \+ line is in no list"),
    "rules-without-plus": Case(
        block("Custom Transformations:", f"MSH-8=[{SECRET}]", "+ MSH-4=A", "remove segment PV1"),
        r":8: this looks like a rule; start the line with \+|:10: this looks like a rule",
    ),
    "faulty-rules": Case(
        block("Custom Transformations:", f"+ MSH-8 {SECRET}", "+ MSH-4=A", "+ PID=X"),
        ":8: Custom Transformations has a faulty rule|:10: Custom Transformations has a faulty",
    ),
    "both-forms": Case(
        block(f"Other Id: {SECRET}", "Other Id File: o"),
        ":8: Other Id File and Other Id are both set",
        files={"o": SECRET},
    ),
    "secret-as-path": Case(block(f"Proxy File: {SECRET}"), ":7: Proxy File cannot be opened"),
    "faulty-proxy-file": Case(
        block("Proxy File: p"), ":7: the Proxy is not", files={"p": f"not a {SECRET} proxy"}
    ),
    "key-of-another-type": Case(
        block("Type: SOAP Document", "Format: XML", "Mail To: a@example.org"),
        ':9: Mail To has no effect without "Type: MAIL"',
    ),
    "equal-ids": Case(member("ab") + member("AB"), ":14: an earlier block has the same"),
    "incomplete-member": Case(member("A") + member("B", "Label:"), ":8: this block has no Label"),
    "faulty-member": Case(member("A") + member("B", url=""), ":8: .*URL"),
    "time-without-colon": Case(window("0800", "18:00"), ":7: Enable Time Start must be a time"),
    "time-past-24": Case(window("8:00", "24:01"), ":8: Enable Time End must be a time"),
    "equal-times": Case(window("8:00", "08:00"), ":8: Enable Time End is the same time"),
    "midnight-twice": Case(window("24:00", "0:00"), ":8: Enable Time End is the same time"),
}

CLOSED = {
    "morning": Case(window("6:00", "11:59")),
    "evening": Case(window("1:00 PM", "24:00")),
    "night": Case(window("22:00", "06:00")),
}


@dataclass
class Run:
    folders: dict
    requests: list

    def requests_of(self, name):
        return [request for request in self.requests if request.control_id == name]

    def check_findings(self, name, kind, patterns):
        log = self.folders[name].log
        found = set(re.findall(f"{kind}: smm.config.txt(:.*)", log))
        expected = patterns.split("|") if patterns else []
        assert len(found) == len(expected), log
        for pattern in expected:
            assert any(re.search(pattern, finding) for finding in found), log
        assert SECRET not in log


@pytest.fixture(scope="module")
def run(tmp_path_factory, authority):
    root = tmp_path_factory.mktemp("keys")
    registry = Registry(authority)
    other = Registry(authority, authority.issue("localhost"))
    urls = {"url": registry.url, "other_host": other.url.replace("127.0.0.1", "localhost")}
    folders = {}
    for name, case in (SENDING | FAULTY | CLOSED).items():
        folder = folders[name] = Folder(root / name, registry)
        for file, text in (case.files | {"smm.config.txt": case.config}).items():
            (folder / file).write_text(text.format(**urls))
        folder.drop("a.hl7", doses_at_a_b_and_c(name))
    try:
        registry.listen()
        other.listen()
        result = Smm().once(root, environment=zone_at_noon())
    finally:
        registry.close()
        other.close()
    assert (result.status, registry.errors + other.errors) == (SETUP_PROBLEM, [])
    assert SECRET not in result.stderr
    return Run(folders, registry.requests + other.requests)


def check_sending(run, name, case):
    run.check_findings(name, "warning", case.finding)
    requests = run.requests_of(name)
    logins = [(each.fields.get("username"), each.fields.get("password", "")) for each in requests]
    assert sorted(logins) == sorted(case.logins.items())
    assert {each.message.split(b"|")[3].decode() for each in requests} == {case.facility}
    assert run.folders[name].markers == ["smm-is-waiting"]


def check_kept(run, name, marker):
    folder = run.folders[name]
    assert run.requests_of(name) == []
    assert folder.markers == [marker]
    assert folder.read("backup/a.hl7") == folder.read("request/a.hl7") == doses_at_a_b_and_c(name)


# These loop, since each worker of a parallel run would build the fixture again.
def test_configs_that_send(run):
    for name, case in SENDING.items():
        print(name)
        check_sending(run, name, case)


def test_a_fault_is_named_and_nothing_is_sent(run):
    for name, case in FAULTY.items():
        print(name)
        run.check_findings(name, "set-up problem", case.finding)
        check_kept(run, name, "smm-has-setup-problem")


def test_a_source_that_lends_cannot_fill_an_inbox(smm, folder):
    folder.config.write_text("Label: a\nSource: AMQP\nSource URL: amqp://[::1]\nSource Queue: q\n")
    checked = smm.run("check", folder)
    assert checked.status == SETUP_PROBLEM and "needs a Type" in " ".join(checked.stdout.split())


def test_outside_the_window_files_are_only_backed_up(run):
    for name in CLOSED:
        check_kept(run, name, "smm-is-disabled")


class Doorman(Registry):
    """Accepts M1 by any type, and notes whose certificate came with each path."""

    def __init__(self, authority, certificate=None):
        super().__init__(authority, certificate, ask_for_certificate=True)
        self.shown = {}

    def _reply_to(self, connection, path, headers, body):
        ((_, name),), = connection.client_certificate["subject"]
        self.shown[path.strip("/")] = name
        return Reply(body=ack("M1"), content_type="text/plain")


def identity_files(authority):
    """Each certificate has the name of its file. The stores are all PKCS#12."""
    files = {}
    for name in ["smm.jks", "smm.p12", "own.pfx", "own.pem", "locked"]:
        certificate, key = (path.read_bytes() for path in authority.issue(name))
        password = SECRET if name == "locked" else "changeit"
        is_pem = name.endswith(".pem")
        files[name] = certificate + key if is_pem else as_store(certificate, key, password)
    return files | {"trusted": as_store(authority.pem, None, "changeit"), "word": SECRET.encode()}


def as_store(certificate, key, password):
    certificate = x509.load_pem_x509_certificate(certificate)
    lock = serialization.BestAvailableEncryption(password.encode())
    if key is None:
        return pkcs12.serialize_key_and_certificates(None, None, None, [certificate], lock)
    key = serialization.load_pem_private_key(key, None)
    return pkcs12.serialize_key_and_certificates(b"smm", key, certificate, None, lock)


def raw(*lines, url="{url}"):
    return block("Type: RAW", *lines, url=url)


SWITCH = "Disable Certificate Check: Yes"

# The config, its files (NAME, or NAME=SOURCE), the certificate shown, and part of the log.
CERTIFICATES = {
    "jks-first": (raw(), "smm.jks smm.p12", "smm.jks", ""),
    "p12": (raw(), "smm.p12", "smm.p12", ""),
    "pem-wins": (raw("Client Certificate: own.pem"), "smm.jks own.pem", "own.pem", "in place of"),
    "named-store": (raw("Client Certificate: own.pfx"), "own.pfx", "own.pfx", ""),
    "password-file": (raw("Key Store Password File: word"), "smm.jks=locked word", "locked", ""),
    "wrong-password": (raw(), "smm.jks=locked smm.p12", None, "problem: smm.config.txt:1: the key"),
    "lone-key": (raw("Client Key: own.pem"), "smm.jks own.pem", None, "needs its certificate"),
    "trusted-only": (raw(), "smm.jks=trusted", None, "warning: smm.config.txt:1: the key store"),
    "later-block": (
        raw("RXA Filter Facility Id: X", f"Key Store Password: {SECRET}")
        + raw("RXA Filter Facility Id: A"),
        "smm.jks=locked",
        "locked",
        "",
    ),
    "switch": (raw(SWITCH, url="{stranger}"), "smm.jks", "smm.jks", "Check is in effect"),
    "no-switch": (raw(url="{stranger}"), "smm.jks", None, ""),
    "switch-p12": (raw(SWITCH, url="{stranger}"), "smm.p12", None, "no effect unless"),
    "switch-soap": (block(SWITCH, url="{stranger}"), "smm.jks", None, "no effect with this Type"),
    "switch-wrong-name": (raw(SWITCH, url="{misnamed}"), "smm.jks", None, "Check is in effect"),
    "switch-in-later-block": (
        raw("RXA Filter Facility Id: X", SWITCH)
        + raw("RXA Filter Facility Id: A", SWITCH, url="{stranger}"),
        "smm.jks",
        None,
        "no effect after the first block",
    ),
}


def test_which_certificate_is_shown_and_where_the_switch_works(smm, root, scratch, authority):
    stranger = Authority(scratch, "Stranger")
    servers = {
        "url": Doorman(authority),
        "stranger": Doorman(authority, stranger.issue()),
        "misnamed": Doorman(authority, stranger.issue("iis.example")),
    }
    sources = identity_files(authority)
    folders = {name: Folder(root / name, servers["url"]) for name in CERTIFICATES}
    for name, (config, files, _, _) in CERTIFICATES.items():
        urls = {key: f"https://127.0.0.1:{each.port}/{name}" for key, each in servers.items()}
        folders[name].config.write_text(config.format(**urls))
        for file in files.split():
            (folders[name] / file.split("=")[0]).write_bytes(sources[file.split("=")[-1]])
        folders[name].drop("a.hl7", doses_at_a_b_and_c("M1"))
    with contextlib.ExitStack() as stack:
        for server in servers.values():
            stack.callback(server.close)
            server.listen()
        smm.once(root)

    shown = {path: name for server in servers.values() for path, name in server.shown.items()}
    assert shown == {name: case[2] for name, case in CERTIFICATES.items() if case[2]}
    for name, (*_, logged) in CERTIFICATES.items():
        assert logged in folders[name].log and SECRET not in folders[name].log


def test_once_outside_the_window_is_silent(smm, folder):
    folder.configure({"Enable Time Start": "22:00", "Enable Time End": "6:00"})
    idle = smm.once(folder, environment=zone_at_noon())
    assert (idle.status, idle.stdout + idle.stderr) == (ALL_ACCEPTED, "")
    folder.drop("a.hl7", vxu("M1"))
    waiting = smm.once(folder, environment=zone_at_noon())
    assert (waiting.status, waiting.stdout + waiting.stderr) == (TRY_LATER, "")


def test_sending_starts_when_the_window_opens(smm, folder, registry):
    folder.configure({"Enable Time Start": "12:00:02", "Enable Time End": "13:00"})
    folder.drop("a.hl7", vxu("M1"))
    started = time.monotonic()
    smm.daemon(folder, environment=zone_at_noon())
    folder.wait_until_sent("a.hl7")
    assert registry.requests[0].time - started > 1


def test_sending_pauses_in_mid_file_when_the_window_closes(smm, folder, registry):
    folder.configure({"Enable Time Start": "11:00", "Enable Time End": "12:00:05"})
    registry.stall_at("M1")
    folder.drop("a.hl7", vxu("M1"), vxu("M2"))
    smm.daemon(folder, environment=zone_at_noon())
    folder.wait_for_marker("smm-is-disabled")
    registry.release()
    wait_until(lambda: folder.history)
    assert stays_true(lambda: registry.control_ids == ["M1"], 0.5)

    folder.configure({"Enable Time End": "13:00"})
    folder.wait_until_sent("a.hl7")
    assert registry.control_ids == ["M1", "M2"]
