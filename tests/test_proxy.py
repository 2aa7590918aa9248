"""A proxy is used when the config names it, and only then."""

import contextlib
import select
import socket
import socketserver
import threading

import pytest

from harness.messages import vxu
from harness.process import ALL_ACCEPTED


class Tunnel(socketserver.StreamRequestHandler):
    """Records what was asked for, and leads to the test's registry whatever that was."""

    def handle(self):
        self.server.asked.append(self.rfile.readline().decode().split()[:2])
        while self.rfile.readline().strip():
            pass
        with contextlib.suppress(OSError), socket.create_connection(self.server.target) as far:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {self.connection: far, far: self.connection}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture
def proxy(registry):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads = True
        server.asked, server.target = [], ("127.0.0.1", registry.port)
        server.url = f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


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
