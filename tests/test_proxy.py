"""A proxy is used when the config names it, and only then."""

import pytest

from harness.messages import vxu
from harness.process import ALL_ACCEPTED
from harness.proxy import Proxy


@pytest.fixture
def proxy(registry):
    with Proxy(registry.port) as server:
        yield server


def test_the_proxy_key(smm, folder, registry, proxy):
    folder.configure({"Proxy": proxy.url})
    folder.drop("a.hl7", vxu("M1"))
    assert smm.once(folder, environment={"no_proxy": "*"}).status == ALL_ACCEPTED
    assert proxy.asked == [["CONNECT", f"127.0.0.1:{registry.port}"]]


def test_proxies_in_the_environment_are_ignored(smm, folder, proxy):
    folder.drop("a.hl7", vxu("M1"))
    variables = {"https_proxy": proxy.url, "all_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}
    assert smm.once(folder, environment=variables).status == ALL_ACCEPTED
    assert proxy.asked == []
