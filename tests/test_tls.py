"""Certificates in both directions, keep-alive and resumption."""

import shutil

import pytest

from harness import replies
from harness.certificates import Authority
from harness.folder import Folder
from harness.messages import vxu, vxus
from harness.process import ALL_ACCEPTED, SETUP_PROBLEM


@pytest.mark.parametrize(
    "flaw", ["no CA File", "another authority", "authority's new key", "another host", "expired"]
)
def test_an_untrusted_registry_is_sent_nothing(smm, root, scratch, authority, new_registry, flaw):
    issuers = {
        "another authority": Authority(scratch, "Another authority"),
        "authority's new key": Authority(scratch),
    }
    issuer = issuers.get(flaw, authority)
    certificate = issuer.issue("other.invalid" if flaw == "another host" else None,
                               expired=flaw == "expired")
    registry = new_registry(certificate=certificate)
    folder = Folder(root / "clinic", registry, {"CA File": None} if flaw == "no CA File" else {})
    folder.drop("a.hl7", vxu("M1"))
    assert smm.once(folder).status == SETUP_PROBLEM
    assert registry.requests == []
    assert "certificate" in folder.log


@pytest.fixture
def registry_asking(new_registry):
    return new_registry(ask_for_certificate=True)


@pytest.fixture
def folder_with_key(root, authority, registry_asking):
    folder = Folder(root / "clinic", registry_asking)
    for source, name in zip(authority.issue("clinic.invalid"), ["client.pem", "client.key"]):
        shutil.copy(source, folder / name)
    folder.configure({"Client Certificate": "client.pem", "Client Key": "client.key"})
    folder.drop("a.hl7", vxu("M1"))
    return folder


def test_the_client_certificate_is_presented(smm, folder_with_key, registry_asking):
    assert smm.once(folder_with_key).status == ALL_ACCEPTED
    presented = registry_asking.requests[0].connection.client_certificate
    assert presented["subjectAltName"] == (("DNS", "clinic.invalid"),)


def test_a_key_that_does_not_fit_is_a_setup_problem(smm, folder_with_key, authority):
    shutil.copy(authority.issue()[1], folder_with_key / "client.key")
    assert smm.once(folder_with_key).status == SETUP_PROBLEM


def test_one_connection_carries_many_messages_and_files(smm, folder, registry):
    folder.drop("a.hl7", *vxus(20))
    folder.drop("b.hl7", *vxus(20, "N"))
    smm.once(folder)
    assert (len(registry.requests), len(registry.connections)) == (40, 1)


def test_handshakes_are_resumed(smm, folder, registry):
    registry.answer = lambda request: replies.accept(request, headers={"Connection": "close"})
    folder.drop("a.hl7", *vxus(3))
    smm.daemon(folder)
    folder.wait_until_sent("a.hl7")
    folder.wait_for_marker("smm-is-waiting")
    folder.drop("b.hl7", vxu("N1"))
    folder.wait_until_sent("b.hl7")
    assert [connection.resumed for connection in registry.connections] == [False, True, True, True]
