"""The registry's certificate, keep-alive and resumption."""

import pytest

from harness import replies
from harness.certificates import Authority
from harness.folder import Folder
from harness.messages import vxu, vxus
from harness.process import SETUP_PROBLEM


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
