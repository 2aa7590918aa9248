"""The web server, as a program sees it: who gets in, what is refused, and what the buttons do."""

import contextlib
import os
import re
import signal
import socket
import ssl
import stat
import threading
from pathlib import Path

import pytest
from harness.certificates import DAY
from harness.folder import Folder
from harness.messages import vxu
from harness.process import ALREADY_SERVED, SETUP_PROBLEM, Process
from harness.waiting import wait_until
from harness.web import MARKUP, Site, busy_site, free_port

VIEWS = ["/api/overview", "/api/connection", "/api/causes", "/api/message", "/metrics"]
POSTS = [f"/api/{name}"
         for name in "login logout search retry pause resume skip resend test".split()]


@pytest.fixture(scope="module")
def site(tmp_path_factory, authority):
    with busy_site(tmp_path_factory.mktemp("web"), authority) as site:
        yield site


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


def test_only_the_token_or_a_session_gets_in(site):
    assert stat.S_IMODE(site.token_file.stat().st_mode) == 0o600
    assert {site.ask(target, token=None).status for target in VIEWS} == {401}
    assert {site.ask(target, {}, token=None).status for target in POSTS} == {401}
    assert site.ask(f"/metrics?token={site.token}", token=None).status == 401

    login = site.ask("/api/login", {})
    session = login.text.strip()
    assert session != site.token and "Set-Cookie" not in login.headers
    assert site.ask("/api/overview", token=session).status == 200
    assert site.ask("/api/login", {}, token=session).status == 401
    assert site.ask("/api/logout", {}, token=session).status == 200
    assert site.ask("/api/overview", token=session).status == 401

    near_misses = [site.token[:-1], site.token + "0", site.token.upper()] * 2
    statuses = [site.ask("/metrics", token=guess).status for guess in near_misses]
    assert (statuses[0], statuses[-1]) == (401, 429) and set(statuses) == {401, 429}
    assert site.ask("/api/login", {}).status == 200


def test_foreign_hosts_and_other_sites_are_refused(site):
    for host in ["other.example", "localhost.other.example", "other.example@localhost", ""]:
        assert site.ask("/", headers={"Host": host}).status == 403, host
    for host in ["LocalHost:1", "smm.example", "[::1]:80"]:
        assert site.ask("/metrics", headers={"Host": host}).status == 200, host
    for headers in [{"Origin": "http://other.example"}, {"Origin": "http://127.0.0.1:1"},
                    {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}]:
        assert site.ask("/api/pause", {"path": site.clinic.path}, headers=headers).status == 403
    assert site.ask(f"/api/pause?path={site.clinic.path}").status == 405
    assert not site.view("connection", path=site.clinic.path)["connection"]["paused"]

    for reply in [site.ask("/", token=None), site.ask("/api/overview"), site.ask("/nowhere")]:
        assert re.match("default-src 'none'.*frame-ancestors 'none'",
                        reply.headers["Content-Security-Policy"])
        assert reply.headers["Cache-Control"] == "no-store"


def test_bad_requests_get_a_refusal_and_disturb_nothing(site):
    head = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
    with site.connect() as slow, site.connect() as silent:
        slow.sendall(head)
        for request, status in [
            (b"\x00\xff nonsense\r\n\r\n", b"400"),
            (head + b"Long: " + b"x" * 33000 + b"\r\n\r\n", b"400"),
            (b"POST / HTTP/1.1\r\nContent-Length: 20000\r\n\r\n" + b"x" * 20000, b"413"),
            (b"DELETE / HTTP/1.1\r\nHost: localhost\r\n\r\n", b"501"),
            (b"GET /../web.token HTTP/1.0\r\nHost: localhost\r\n\r\n", b"404"),
            (b"GET / HTTP/1.0\r\n\r\n", b"403"),
        ]:
            with site.connect() as connection:
                connection.sendall(request)
                assert connection.recv(100).split()[1] == status, request[:40]
        # More than there are places: each must be given back.
        for request in [head, head + b"\r\n", b""] * 30:
            with site.connect() as quitter:
                quitter.sendall(request)
        with site.connect() as eager:
            passed = f"GET /metrics HTTP/1.1\r\nHost: [::1]\r\nAuthorization: Bearer {site.token}"
            eager.sendall(passed.encode() + b"\r\n\r\n" + (head + b"\r\n") * 2)
            # Only a request with the token keeps its connection.
            assert read_all(eager).count(b"HTTP/1.1 200 ") == 2

        slow.settimeout(0.5)
        answer = None
        while answer is None:
            slow.sendall(b"More: x\r\n")
            with contextlib.suppress(TimeoutError):
                answer = slow.recv(100)
        assert answer.startswith(b"HTTP/1.1 408 ")
        assert read_all(silent) == b""
    assert site.ask("/api/search", {"since": "soon"}).status == 400
    assert site.ask("/api/connection?path=%00").status == 400
    assert site.ask("/healthz", token=None).text == "ok\n"


def test_only_what_the_daemon_serves_can_be_named(site):
    outsider = Folder(site.ini.parent / "outsider", site.registry)
    for path in [outsider.path, site.clinic / "../../outsider", site.clinic.request, ""]:
        assert site.ask("/api/pause", {"path": path}).status == 404
    assert outsider.log == ""
    for name in ["../smm.config.txt", f"{MARKUP}.txt", ""]:
        assert site.ask("/api/resend", {"path": site.clinic.path, "name": name}).status == 404
    assert site.ask(f"/api/message?path={site.clinic.path}&bookmark=../smm.log.txt").status == 404


def test_views_and_buttons(site):
    path = site.clinic.path
    [hit] = site.act("search", text="BAD")["hits"]
    detail = site.view("message", path=path, bookmark=hit["bookmark"])
    assert MARKUP in detail["message"] and "MSA|AE|BAD" in detail["reply"]
    assert [(blame["segment"], blame["field"]) for blame in detail["blames"]] == [("PID", 7)]
    metrics = site.ask("/metrics").text
    assert str(path) in metrics and "BAD" not in metrics

    site.act("pause", path=path)
    site.clinic.wait_for_marker("smm-is-disabled")
    site.act("resend", path=path, name=f"{MARKUP}.rejected.hl7")
    site.act("resume", path=path)
    wait_until(lambda: len(site.clinic.history) == 3)
    assert not site.act("test", path=path)["failed"]
    assert site.clinic.log.count("the web page (from 127.0.0.1)") == 4

    assert site.act("test", path=site.offline.path)["failed"]
    site.act("retry", path=site.offline.path)
    site.act("skip", path=site.offline.path)
    wait_until(lambda: [line["control_id"] for line in site.offline.history] == ["FIRST"])
    wait_until(lambda: site.offline.log.count("the web page (from 127.0.0.1)") >= 3)


def test_tls_a_saved_token_a_second_daemon_and_poor_health(smm, root, folder, authority):
    certificate, key = authority.issue(time_left=9 * DAY)
    trusting = ssl.create_default_context(cadata=authority.pem.decode())
    site = Site(root, trusting, certificate=certificate, key=key)
    site.token_file.write_bytes(b"\xef\xbb\xbftyped-in-notepad-by-hand\r\n")
    folder.configure({"Type": "PIGEON"})
    site.start(smm)
    folder.wait_for_marker("smm-has-setup-problem")
    assert "\nsmm_web_certificate_warning 1\n" in site.ask("/metrics").text
    assert "the web page's certificate expires at" in site.view("overview")["warning"]
    wait_until(lambda: site.ask("/healthz", token=None).text == "not ok\n")
    second = smm.run("run", "--config", site.ini)
    assert (second.status, second.stderr) == (ALREADY_SERVED, "")
    assert "web page's certificate expires" in smm.run("check", "--config", site.ini).stdout
    assert "web page's certificate expires" in site.daemon.stop().stderr


def test_tests_that_hang_hold_up_neither_the_page_nor_a_stop(smm, root, folder):
    def press_the_button():
        with contextlib.suppress(ConnectionError):
            site.ask("/api/test", {"path": folder.path})

    with socket.create_server(("127.0.0.1", 0)) as mute:
        folder.configure({"URL": f"https://127.0.0.1:{mute.getsockname()[1]}/", "Timeout": "1h"})
        # Leaving without waiting for threads is the point here.
        site = Site(root).start(smm, environment={"TSAN_OPTIONS": "report_thread_leaks=0"})
        folder.wait_for_marker("smm-is-waiting")
        pressers = [threading.Thread(target=press_the_button) for _ in range(4)]
        mute.settimeout(60)
        with contextlib.ExitStack() as calls:
            for presser in pressers:
                presser.start()
                calls.enter_context(mute.accept()[0])
            fifth = site.ask("/api/test", {"path": folder.path})
            assert fifth.status == 503 and "Earlier tests" in fifth.text
            assert site.view("overview")["warning"] == "" and site.act("pause", path=folder.path)
            assert site.daemon.stop().status == 0
        for presser in pressers:
            presser.join()


def test_unsafe_settings_are_refused_with_the_cause(smm, root, folder, authority):
    (root.parent / "short").write_text("hunter2\n")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for settings, cause in [
            ({"listen": f"0.0.0.0:{free_port()}"}, "certificate"),
            ({"listen": "127.0.0.1"}, "port"),
            ({"token_file": root.parent / "short"}, "16 to"),
            ({"certificate": authority.issue()[0], "key": authority.issue()[1]}, "does not belong"),
            ({"listen": f"127.0.0.1:{taken.getsockname()[1]}"}, "in use"),
        ]:
            run = smm.run("run", "--config", Site(root, **settings).ini)
            assert run.status == SETUP_PROBLEM and cause in run.stderr, run.stderr
            assert "hunter2" not in run.stderr


def test_the_demo_prints_a_link_that_signs_in(smm, scratch):
    kept = scratch / "demo"
    demo = smm.start("demo", "--web", "--keep", kept)
    wait_until(lambda: list(kept.glob("maple/request/*.rejected.hl7")))
    demo.signal(signal.SIGINT)
    assert demo.wait().status == 0, demo.stderr
    token = (kept / "web.token").read_text().strip()
    assert re.search(rf"http://127\.0\.0\.1:\d+/#token={token}\n", demo.stdout)


def test_check_finds_what_would_keep_the_page_from_working(smm, scratch, root, folder, authority):
    certificate, key = authority.issue()
    old_certificate, old_key = authority.issue(expired=True)
    (scratch / "short").write_text("s3cret\n")
    for settings, words in [
        (dict(token_file=""), "needs a 'token_file'"),
        (dict(token_file="short"), "16 to 1024 characters"),
        (dict(token_file="nowhere/token"), "cannot make the token file"),
        (dict(certificate="none.pem"), "cannot read the certificate"),
        (dict(certificate=certificate, key=old_key), "key"),
        (dict(certificate=old_certificate, key=old_key), "has expired"),
        (dict(listen="0.0.0.0:8480"), "needs TLS"),
        (dict(listen="127.0.0.1:99999"), "an address and a port"),
    ]:
        run = smm.run("check", "--config", Site(root, **settings).ini)
        assert run.status == SETUP_PROBLEM, settings
        assert re.search(f"web page: .*{words}", run.stdout) and "s3cret" not in run.stdout

    site = Site(root, certificate=certificate, key=key)
    assert smm.run("check", "--config", site.ini).status == 0 and not site.token_file.exists()
    site.start(smm).token_file.chmod(0o644)
    run = smm.run("check", "--config", site.ini)
    assert run.status == 0 and "any user can read the token" in run.stdout


def test_a_folder_that_hangs_takes_nothing_from_the_others(smm, root, folder, registry):
    stuck = Folder(root / "stuck", registry)
    for each in [folder, stuck]:
        each.drop("a.hl7", vxu("M1"))
    smm.once(root)
    site = Site(root)
    site.token = "0123456789abcdef"
    site.token_file.write_text(site.token)
    # To smm, a call that strace holds up is like a mount that has gone away.
    daemon = Process(["strace", "-DfqI1", "-o", os.devnull, "-P", stuck / ".smm/journal",
                      "-e", "inject=all:delay_enter=99s", smm.program, "run", "--config", site.ini])
    tracer = wait_until(lambda: int(re.search(
        r"TracerPid:\s*(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())[1]))
    try:
        wait_until(site.is_listening)
        found = site.act("search", text="M1")
        assert [hit["path"] for hit in found["hits"]] == [str(folder.path)]
        assert "stuck: the folder does not answer" in found["trouble"]
        reply = site.ask(f"/api/connection?path={stuck.path}")
        assert reply.status == 503 and "does not answer" in reply.text
        assert site.view("connection", path=folder.path)["connection"]["accepted"] == 1
    finally:
        os.kill(tracer, signal.SIGKILL)
        daemon.kill()
