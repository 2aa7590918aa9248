"""Alerts: each condition, each channel, and telling once."""

import contextlib
import json
import os
import re
import shutil
import socket
import tempfile
import time

import pytest

from harness.certificates import DAY
from harness.folder import PASSWORD, Folder
from harness.listeners import MailServer, Webhook
from harness.mail_servers import MAIL_PASSWORD, MAIL_USER, Exim
from harness.messages import FAMILY_NAME, vxu, vxus
from harness.process import SETUP_PROBLEM, TRY_LATER
from harness.replies import accept, fault, rejecting, web_page
from harness.tls import bundle
from harness.waiting import DEADLINE, stays_true, wait_until

needs_low_disk = pytest.mark.skipif(shutil.disk_usage(tempfile.gettempdir()).free >= 1024 * 2**30,
                                    reason="more is free than the largest low_disk")


@pytest.fixture
def webhook():
    with contextlib.closing(Webhook()) as server:
        yield server


@pytest.fixture
def mail(authority):
    with contextlib.closing(MailServer(authority)) as server:
        yield server


@pytest.fixture
def mail_keys(mail, authority, scratch):
    (scratch / "mail-ca.pem").write_bytes(authority.pem)
    (scratch / "password").write_text(f"\ufeff{MAIL_PASSWORD}\r\n", encoding="utf-8")
    return dict(mail_to="it@example.org, nurse@example.org", mail_server=mail.address,
                mail_user=MAIL_USER, mail_password_file="password", mail_ca_file="mail-ca.pem")


@pytest.fixture
def config(scratch, root):
    """Writes smm.ini with these keys under [alerts], and gives the option that names it."""

    def write(**keys):
        keys = dict(interval="100ms", outage_after="0", low_disk="1") | keys
        lines = [f"{key} = {value}\n" for key, value in keys.items()]
        (scratch / "smm.ini").write_text("[smm]\nroots = root\n[alerts]\n" + "".join(lines))
        return f"--config={scratch / 'smm.ini'}"

    return write


def is_all_told(folder):
    state = folder.read(".smm/alerts")
    return b"raised" in state and b"owed" not in state


def test_each_condition_is_told_once_and_so_is_its_recovery(
    smm, root, registry, new_registry, authority, webhook, config
):
    down = new_registry(listening=False)
    registry.answer = rejecting("BAD")
    folders = {name: Folder(root / name, registry, {"Label": name}) for name in [
        "well", "setup-problem", "rejections", "held-file", "silence", "certificate", "backlog"]}
    folders["outage"] = Folder(root / "outage", down, {"Label": "outage"})
    file_name = f"{FAMILY_NAME}.hl7"

    def certify(time_left):
        (folders["certificate"] / "client.pem").write_bytes(bundle(authority, time_left))

    certify(3 * DAY)
    folders["certificate"].configure({"Client Certificate": "client.pem"})
    folders["well"].drop(file_name, vxu("W"))
    folders["outage"].drop(file_name, vxu("O"))
    folders["rejections"].drop(file_name, vxu("BAD"))
    folders["setup-problem"].configure({"URL": None})
    os.utime(folders["held-file"].drop(file_name, b"no message\n"), (1e9, 1e9))
    folders["backlog"].drop(file_name, *vxus(5))
    assert smm.run("pause", folders["backlog"]).status == 0
    keys = dict(webhook=webhook.url, backlog_size=4, held_after=0, silence_after="100ms",
                silence_folders="root/silence")
    for _ in range(3):
        smm.once(config(**keys))
        time.sleep(0.1)  # for the thresholds of 100ms

    def told(state):
        return sorted((alert["condition"], alert["label"]) for letter in webhook.letters
                      for alert in letter["alerts"] if alert["state"] == state)

    troubles = sorted((name, name) for name in folders if name != "well")
    assert (told("began"), told("recovered")) == (troubles, [])
    assert FAMILY_NAME not in str(webhook.letters) and PASSWORD not in str(webhook.letters)
    assert "messages rejected: 1;" in webhook.letters[0]["text"]

    down.listen()
    certify(300 * DAY)
    folders["setup-problem"].configure({"URL": registry.url})
    (folders["held-file"].request / file_name).unlink()
    folders["silence"].drop("a.hl7", vxu("S"))
    assert smm.run("resume", folders["backlog"]).status == 0
    for _ in range(2):
        smm.once(config(**keys | dict(silence_after="1h", rejections_end_after="100ms")))
        time.sleep(0.1)  # for the thresholds of 100ms
    assert (told("began"), told("recovered")) == (troubles, troubles)


def test_an_alert_does_not_quote_the_registry(smm, folder, registry, webhook, config):
    reply = fault()
    reply.body = reply.body.replace(b"raised a fault", b'has "two" records of Zebedee Quux')
    registry.answer = lambda request: reply
    folder.drop("a.hl7", vxu("A"))
    smm.once(config(webhook=webhook.url))
    assert re.search("SOAP fault.*HTTP 500.*smm.reply.txt", webhook.letters[0]["text"])
    assert "Quux" not in str(webhook.letters) and b"Quux" in folder.read("smm.reply.txt")


@needs_low_disk
def test_many_connections_make_one_message(smm, root, registry, webhook, config):
    for number in range(25):
        Folder(root / str(number), registry)
    smm.once(config(webhook=webhook.url, low_disk="1024G", ignore="low-disk"))
    assert webhook.letters == []
    smm.once(config(webhook=webhook.url, low_disk="1024G"))
    smm.once(config(webhook=webhook.url))
    began, _ = webhook.letters
    assert began["subject"].endswith("Low disk: 25 connections")
    assert "and 15 more" in began["text"]
    assert webhook.events == [("low-disk", "began")] * 25 + [("low-disk", "recovered")] * 25


def test_a_daemon_tells_of_an_outage_once_through_retries_and_a_crash(
    smm, folder, registry, webhook, config
):
    registry.answer = lambda request: web_page(503)
    folder.drop("a.hl7", vxu("A"))
    daemon = smm.daemon(config(webhook=webhook.url))
    wait_until(lambda: webhook.events and len(registry.requests) > 4)
    wait_until(lambda: is_all_told(folder))
    daemon.kill()
    smm.daemon(config(webhook=webhook.url))
    wait_until(lambda: len(webhook.events) > 1)
    registry.answer = accept
    wait_until(lambda: len(webhook.events) > 2)
    expected = [("outage", "began"), ("unclean-start", "began"), ("outage", "recovered")]
    assert stays_true(lambda: webhook.events == expected, 0.4)


def test_a_failed_channel_is_retried_alone(smm, scratch, folder, webhook, config):
    folder.configure({"URL": None})
    webhook.status = 500
    option = config(webhook=webhook.url, command="cat >>heard")
    daemon = smm.daemon(option)
    wait_until(lambda: webhook.refused > 2 and (scratch / "heard").exists())
    complaints = daemon.stop().stderr
    assert complaints.count("an alert by webhook failed") == 1 and "t0ken" not in complaints
    webhook.status = 200
    smm.once(option)
    assert webhook.events == [("setup-problem", "began")]
    assert json.loads((scratch / "heard").read_text())["alerts"] == webhook.letters[0]["alerts"]


@pytest.mark.parametrize("keys", [dict(mail_to="it@example.org", mail_server="{}"),
                                  dict(webhook="http://{}/")], ids=["mail", "webhook"])
@needs_low_disk
def test_a_channel_that_hangs_holds_up_neither_sending_nor_stopping(smm, folder, config, keys):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        mute.settimeout(DEADLINE)
        address = f"127.0.0.1:{mute.getsockname()[1]}"
        keys = {key: value.format(address) for key, value in keys.items()}
        daemon = smm.daemon(config(low_disk="1024G", timeout="1h", **keys))
        with mute.accept()[0]:
            folder.drop("a.hl7", vxu("A"))
            folder.wait_until_sent("a.hl7")
            assert daemon.stop().status == 0


def test_a_channel_that_hangs_holds_up_no_other_and_misses_nothing(
    smm, scratch, folder, registry, webhook, config
):
    folder.configure({"URL": None})
    with socket.create_server(("127.0.0.1", 0)) as mute:
        smm.daemon(config(
            mail_to="it@example.org", mail_server=f"127.0.0.1:{mute.getsockname()[1]}",
            webhook=webhook.url, timeout="1h",
            command='"until [ -e go ]; do sleep 0.05; done; cat >>heard"'))
        wait_until(lambda: webhook.events)
        folder.configure({"URL": registry.url})
        wait_until(lambda: len(webhook.events) == 2)
        heard = scratch / "heard"
        heard.touch()
        (scratch / "go").touch()
        wait_until(lambda: heard.read_text().count("\n") == 2)
    assert [json.loads(line)["alerts"] for line in heard.read_text().splitlines()] == [
        letter["alerts"] for letter in webhook.letters]


@needs_low_disk
def test_a_run_that_a_signal_stops_leaves_alerts_to_the_next(
    smm, root, folder, registry, webhook, config
):
    option = config(webhook=webhook.url, low_disk="1024G")
    Folder(root / "done", registry)
    folder.configure({"Settle Time": "1h"})
    (folder.request / "a.hl7").write_bytes(vxu("A"))
    run = smm.start("run", "--once", option)
    wait_until(lambda: (root / "done/smm-is-waiting").exists())
    assert run.stop().status == TRY_LATER and webhook.events == []
    (folder.request / "a.hl7").unlink()
    smm.once(option)
    assert webhook.events == [("low-disk", "began")] * 2


def test_a_label_stays_text_in_a_mail_and_a_command(
    smm, scratch, root, new_registry, mail, mail_keys, config
):
    label = 'Clínica $(touch made) `touch made` "=?x?=" \x0b\u2028Bcc: x@example.org'
    folder = Folder(root / "a\r\n.\r\nBcc: b", new_registry(listening=False), {"Label": label})
    folder.drop("a.hl7", vxu("A"))
    option = config(command='printf %s "$SMM_SUBJECT" >subject', attach_log="yes", **mail_keys)
    assert smm.once(option).status == TRY_LATER
    [letter] = mail.mails
    assert mail.recipients == ["it@example.org", "nurse@example.org"]
    assert letter["Bcc"] is None and letter["Date"].datetime and not letter.defects
    assert 'Outage: Clínica $(touch made) `touch made` "=?x?="' in letter["Subject"]
    assert letter["Subject"] == (scratch / "subject").read_text(encoding="utf-8")
    assert not (scratch / "made").exists()
    text, log = [part.get_content() for part in letter.iter_parts()]
    assert "Connection refused" in text and "a.hl7" not in text and "\nBcc" not in text
    assert log.replace("\r\n", "\n") == folder.log


def test_a_real_mail_server_delivers_after_starttls_and_a_login(
    smm, scratch, folder, authority, mail_keys, config
):
    (scratch / "wrong").write_text("not-the-password")
    with contextlib.closing(Exim(authority, ["it", "nurse"])) as exim:
        mail_keys |= dict(mail_server=exim.address)
        one_has_left = dict(mail_to="it@example.org, left@example.org, nurse@example.org")
        for keys, words in [
            (dict(mail_password_file="wrong"), "refused the login"),
            (dict(mail_user="", mail_password_file=""), "SMTP code 530"),
            (one_has_left, "SMTP code 550"),
        ]:
            assert words in smm.run("check", "--alerts", config(**mail_keys | keys)).stdout

        folder.configure({"URL": None, "Label": "Clínica"})
        smm.once(config(attach_log="yes", **mail_keys | one_has_left))
        for mailbox in ["it", "nurse"]:
            [letter] = wait_until(lambda: exim.mails(mailbox))
            assert "with esmtpsa" in letter["Received"] and not letter.defects
            assert letter["Subject"].endswith("Set-up problem: Clínica")
            assert [part.get_content() for part in letter.iter_attachments()] == [folder.log]


def test_check_sends_a_test_through_each_channel(smm, scratch, mail, mail_keys, webhook, config):
    result = smm.run("check", "--alerts", config(webhook=webhook.url, command="cat >heard",
                                                 **mail_keys))
    assert (result.status, result.stdout.count(": sent\n")) == (0, 3), result.stdout
    assert mail.mails[0]["Subject"].endswith(": Test")
    assert webhook.letters[0]["test"] and json.loads((scratch / "heard").read_text())["test"]


def test_check_says_which_channel_failed_and_why(smm, scratch, mail, mail_keys, webhook, config):
    (scratch / "wrong").write_text("not-the-password")
    webhook.status = 404
    with contextlib.closing(MailServer()) as plain:
        for keys, words in [
            ({}, "no channel"),
            (mail_keys | dict(mail_password_file="wrong"), "refused the login"),
            (mail_keys | dict(mail_password_file="none"), "mail_password_file"),
            (mail_keys | dict(mail_ca_file=""), "certificate is not trusted"),
            (mail_keys | dict(mail_user="", mail_password_file=""), "SMTP code 530"),
            (mail_keys | dict(mail_server=plain.address), "does not offer STARTTLS"),
            (dict(webhook=webhook.url), "webhook: failed: the server answered HTTP 404"),
            (dict(command="exit 3"), "command: failed: it exited with status 3"),
            (dict(command="sleep 600", timeout="100ms"), "did not end in time"),
        ]:
            result = smm.run("check", "--alerts", config(**keys))
            assert result.status == SETUP_PROBLEM and words in result.stdout, result.stdout
            assert "t0ken" not in result.stdout and "not-the-password" not in result.stdout
        assert mail.mails == plain.mails == []
        option = config(mail_to="it@example.org", mail_server=plain.address)
        assert smm.run("check", "--alerts", option).status == 0 and len(plain.mails) == 1
