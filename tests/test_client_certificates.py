"""Key stores and PEM files, shown to a registry that demands a certificate."""

import base64
import contextlib
import fcntl
import hashlib
import os
import pickle
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import pkcs12

from harness import replies
from harness.certificates import DAY, YEAR, Authority, key_bytes
from harness.folder import Folder
from harness.messages import vxu, vxus
from harness.process import SETUP_PROBLEM, Smm
from harness.registry import Registry
from harness.sites import Sites
from harness.waiting import wait_until

PASSWORD = "Key Store Password"
ACCENTED = "pässwörd-密码"
RC2_OID = bytes.fromhex("060a2a864886f70d010c0106")
PEM_PAIR = {"Client Certificate": "client.pem", "Client Key": "client.key"}


class Client:
    def __init__(self, issuer, name, time_left=YEAR, key=None):
        self.key = key or ec.generate_private_key(ec.SECP256R1())
        self.chain = issuer.certify(self.key, name, time_left)
        self.pem = b"".join(self.chain)

    def store(self, password="changeit"):
        own, *issuers = map(x509.load_pem_x509_certificate, self.chain)
        encryption = serialization.BestAvailableEncryption(password.encode())
        return pkcs12.serialize_key_and_certificates(b"clinic", self.key, own, issuers, encryption)


def name_shown(connection):
    return connection.client_certificate["subjectAltName"][0][1]


def keytool_stores(folder, client, authority):
    """Each store by its name. All that hold a key hold the client's."""
    (folder / "source.p12").write_bytes(client.store())
    (folder / "ca.pem").write_bytes(authority.pem)
    trust = "-importcert -file ca.pem -storetype JKS -storepass changeit -keystore {}"
    another_key = "-genkeypair -keyalg EC -dname CN=b -keypass changeit -storepass changeit"

    def copy(kind, password="changeit", key_password=None):
        return ("-importkeystore -srckeystore source.p12 -srcstorepass changeit -srcalias clinic "
                f"-destkeystore {{}} -deststoretype {kind} -deststorepass {password} "
                f"-destkeypass {key_password or password}")

    recipes = {
        "jks": [trust, copy("JKS")],
        "two keys": [copy("JKS"), another_key + " -keystore {}"],
        "no key": [trust],
        "accented": [copy("JKS", ACCENTED)],
        "key's own password": [copy("JKS", key_password="another")],
        "pkcs12": [copy("PKCS12", "Eight888")],
        "rc2": [copy("PKCS12") + " -J-Dkeystore.pkcs12.legacy"],
    }

    def make(name):
        for command in recipes[name]:
            words = [word.format(name) for word in command.split()]
            subprocess.run(["keytool", *words, "-noprompt", "-J-XX:TieredStopAtLevel=1"],
                           cwd=folder, env=os.environ | {"LC_ALL": "C.UTF-8"}, check=True,
                           stdin=subprocess.DEVNULL)
        return name, (folder / name).read_bytes()

    with ThreadPoolExecutor() as pool:
        return dict(pool.map(make, recipes))


def sealed(body):
    """A JKS store whose digest is right, whatever the rest is."""
    return body + hashlib.sha1("changeit".encode("utf-16-be") + b"Mighty Aphrodite" + body).digest()


def keytool_cases(stores):
    assert stores["jks"].startswith(b"\xfe\xed\xfe\xed") and RC2_OID in stores["rc2"]
    jks, body = stores["jks"], stores["jks"][:-20]
    hidden = "PASSWORD_HIDDEN_BY_SMM|kUv6pfQYbUw="
    cases = {
        "JKS": (jks, None),
        "JKS, accented password": (stores["accented"], ACCENTED),
        "PKCS#12": (stores["pkcs12"], "Eight888"),
        "PKCS#12, hidden password": (stores["pkcs12"], hidden),
        "RC2": (stores["rc2"], None),
        "JKS, wrong password": (jks, "Eight888"),
        "PKCS#12, wrong password": (stores["pkcs12"], None),
        "key's own password": (stores["key's own password"], None),
        "two keys": (stores["two keys"], None),
        "no key": (stores["no key"], None),
        "changed byte": (jks[:20] + bytes([jks[20] ^ 1]) + jks[21:], None),
        "entry cut short": (sealed(body[:-1]), None),
        "bytes left over": (sealed(body + b"\0"), None),
        "endless count": (sealed(body[:8] + b"\xff" * 4 + body[12:]), None),
    }
    return {f"keytool: {name}": ({"smm.jks": store}, {PASSWORD: password})
            for name, (store, password) in cases.items()}


def other_cases(issuer, client):
    """Each is (files, settings)."""
    other, key = Client(issuer, "other"), key_bytes(client.key)
    locked = key_bytes(client.key, password=ACCENTED)
    return {
        "smm.p12": ({"smm.p12": client.store()}, {}),
        "smm.p12, accented password": ({"smm.p12": client.store(ACCENTED)}, {PASSWORD: ACCENTED}),
        "both stores": ({"smm.jks": other.store(), "smm.p12": client.store()}, {}),
        "PEM": ({"client.pem": client.pem, "client.key": key}, PEM_PAIR),
        "one PEM file": ({"client.pem": key + client.pem}, {"Client Certificate": "client.pem"}),
        "encrypted PEM": ({"client.pem": client.pem, "client.key": locked},
                          PEM_PAIR | {PASSWORD: ACCENTED}),
        "PEM, no password": ({"client.pem": client.pem, "client.key": locked}, PEM_PAIR),
        "another's key": ({"client.pem": other.pem, "client.key": key}, PEM_PAIR),
        "JCEKS": ({"smm.jks": b"\xce\xce\xce\xce\0\0\0\2" + bytes(24)}, {}),
        "no certificate": ({}, {}),
        "29 days": ({"smm.p12": Client(issuer, "soon", 29 * DAY).store()}, {}),
        "31 days": ({"smm.p12": Client(issuer, "later", 31 * DAY).store()}, {}),
        "expired": ({"smm.p12": Client(issuer, "late", -DAY).store()}, {}),
    }


@dataclass
class Result:
    shown: list  # the name in the certificate that came with each message
    markers: list
    log: str


@dataclass
class Run:
    results: dict
    written: bytes  # all that smm left in any file, or printed
    key: bytes

    def __getitem__(self, case):
        if case.startswith("keytool") and not shutil.which("keytool"):
            pytest.skip("needs Java's keytool")
        return self.results[case]


def run_every_case(scratch):
    authority = Authority(scratch)
    # The registry knows only the root, so it accepts nobody who does not send the chain.
    issuer = Authority(scratch, "Intermediate", authority)
    client = Client(issuer, "clinic", key=rsa.generate_private_key(65537, 2048))
    cases = other_cases(issuer, client)
    if shutil.which("keytool"):
        cases |= keytool_cases(keytool_stores(scratch, client, authority))

    root, registry, folders = scratch / "root", Registry(authority, ask_for_certificate=True), {}
    for number, (case, (files, settings)) in enumerate(cases.items()):
        folders[case] = folder = Folder(root / str(number), registry, settings)
        folder.drop("a.hl7", vxu(str(number)))
        for name, content in files.items():
            (folder / name).write_bytes(content)
    (root / "tmp").mkdir()
    given = set(root.rglob("*"))
    registry.listen()
    process = Smm().once(root, environment={"TMPDIR": str(root / "tmp")})
    registry.close()
    assert (process.status, registry.errors) == (SETUP_PROBLEM, [])

    results = {
        case: Result([name_shown(request.connection) for request in registry.requests
                      if request.control_id == folder.path.name], folder.markers, folder.log)
        for case, folder in folders.items()
    }
    written = [path.read_bytes() for path in set(root.rglob("*")) - given if path.is_file()]
    return Run(results, b"".join(written) + (process.stdout + process.stderr).encode(),
               key_bytes(client.key, serialization.Encoding.DER))


@pytest.fixture(scope="module")
def run(tmp_path_factory, worker_id):
    """keytool is slow, so the first of xdist's workers to come here does the run for all."""
    base = tmp_path_factory.getbasetemp()
    with open((base if worker_id == "master" else base.parent) / "certificates", "a+b") as kept:
        fcntl.flock(kept, fcntl.LOCK_EX)
        if kept.seek(0, os.SEEK_END) == 0:
            with tempfile.TemporaryDirectory(prefix="smm-test-") as scratch:
                kept.write(pickle.dumps(run_every_case(Path(scratch))))
        kept.seek(0)
        return pickle.load(kept)


@pytest.mark.parametrize("case", [
    "keytool: JKS", "keytool: JKS, accented password", "keytool: PKCS#12",
    "keytool: PKCS#12, hidden password", "keytool: RC2", "smm.p12", "smm.p12, accented password",
    "PEM", "one PEM file", "encrypted PEM",
])
def test_the_certificate_and_its_chain_are_shown(run, case):
    assert run[case].shown == ["clinic"], run[case].log


def test_each_connection_shows_its_own_and_smm_jks_comes_first(run):
    assert (run["smm.p12"].shown, run["both stores"].shown) == (["clinic"], ["other"])


@pytest.mark.parametrize("case, words", {
    "keytool: JKS, wrong password": "smm.jks does not open with the password",
    "keytool: PKCS#12, wrong password": "smm.jks does not open with the password",
    "keytool: key's own password": "private key that the password does not open",
    "keytool: two keys": "more than one private key",
    "keytool: no key": "holds no private key",
    "keytool: changed byte": "or is damaged",
    "keytool: entry cut short": "damaged or cut short",
    "keytool: bytes left over": "damaged or cut short",
    "keytool: endless count": "damaged or cut short",
    "PEM, no password": "set Key Store Password",
    "another's key": "no certificate that matches the private key",
    "JCEKS": "is a JCEKS store",
    "no certificate": "for want of a client certificate",
    "expired": "client certificate expired at",
}.items())
def test_what_cannot_be_used_is_a_setup_problem_that_names_the_cause(run, case, words):
    assert (run[case].shown, run[case].markers) == ([], ["smm-has-setup-problem"])
    assert words in run[case].log


def test_a_certificate_in_its_last_30_days_is_reported_and_used(run):
    assert run["29 days"].shown == ["soon"] and "certificate expires at" in run["29 days"].log
    assert run["31 days"].shown == ["later"] and "expires" not in run["31 days"].log


def test_nothing_that_smm_writes_holds_the_key_or_its_password(run):
    assert b"MSH|" in run.written
    end = run.key[-45:]
    # Base64 has three forms, by where the bytes start.
    forms = [end, end.hex().encode(), *(base64.b64encode(end[n:n + 30]) for n in range(3))]
    written = run.written.replace(b"\n", b"")
    secrets = [*forms, ACCENTED.encode(), b"Eight888"]
    assert [secret for secret in secrets if secret in written] == []


def test_a_replaced_store_is_used_and_no_handshake_is_resumed_across(smm, root, new_registry):
    registry = new_registry(ask_for_certificate=True)
    registry.answer = lambda request: replies.accept(request, headers={"Connection": "close"})
    folder = Folder(root / "clinic", registry)
    (folder / "smm.jks").write_bytes(Client(registry.authority, "old").store())
    folder.drop("a.hl7", *vxus(2))
    smm.daemon(folder)
    folder.wait_until_sent("a.hl7")

    (folder / "new").write_bytes(Client(registry.authority, "new", 2 * DAY).store())
    (folder / "new").rename(folder / "smm.jks")
    wait_until(lambda: "certificate expires at" in folder.log)
    folder.drop("b.hl7", *vxus(2, "N"))
    folder.wait_until_sent("b.hl7")
    assert [(name_shown(each), each.resumed) for each in registry.connections] == [
        ("old", False), ("old", True), ("new", False), ("new", True)]


def store_without_a_key(authority):
    """Disable Certificate Check works only beside an smm.jks, so sites made one like this."""
    return pkcs12.serialize_key_and_certificates(
        None, None, None, [x509.load_pem_x509_certificate(authority.pem)],
        serialization.BestAvailableEncryption(b"changeit"))


def test_disable_certificate_check_does_not_reach_a_source(smm, scratch, registry, authority):
    sites = Sites(smm, scratch, registry, sender_dials=False)
    sites.receiver.configure({"Type": "WI SOAP", "Disable Certificate Check": "yes",
                              "CA File": None})
    (sites.receiver / "smm.jks").write_bytes(store_without_a_key(authority))
    sites.sender.start()
    with contextlib.closing(sites.line):
        assert sites.receiver.once() == SETUP_PROBLEM
    assert "is not trusted" in sites.receiver.log


def test_disable_certificate_check_skips_the_chain_and_nothing_else(smm, root, scratch, authority,
                                                                    new_registry):
    stranger = Authority(scratch, "Stranger")
    unknown = new_registry(certificate=stranger.issue())
    misnamed = new_registry(certificate=stranger.issue("other.invalid"))
    store = store_without_a_key(authority)
    folders = {}
    for name, registry, disable in [("off", unknown, "yes"), ("on", unknown, "no"),
                                    ("misnamed", misnamed, "yes")]:
        settings = {"Type": "WI SOAP", "Disable Certificate Check": disable}
        folders[name] = Folder(root / name, registry, settings)
        (folders[name] / "smm.jks").write_bytes(store)
        folders[name].drop("a.hl7", vxu(name))
    assert smm.once(root).status == SETUP_PROBLEM
    assert (unknown.control_ids, misnamed.control_ids) == (["off"], [])
    assert "Disable Certificate Check" in folders["off"].log
    assert "is not trusted" in folders["on"].log
    assert "matches target" in folders["misnamed"].log
