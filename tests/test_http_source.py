"""Source: HTTP, as curl, a plain socket and another smm see it."""

import http.client
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import replies
from harness.folder import Folder
from harness.messages import qbp, vxu
from harness.process import ALL_ACCEPTED
from harness.senders import ListeningFolder, server_keys
from harness.waiting import DEADLINE, wait_until

LOGIN = {"Source User Id": "ehr", "Source Password": "p&ss word"}


@pytest.fixture
def listen(smm, root, registry):
    def start(settings=None, inbox=True):
        return ListeningFolder(root / "in", registry, "HTTP", settings, inbox=inbox).start(smm)
    return start


def curl(folder, body, *options, path="/"):
    """Returns the status, the heads in lower case, and the body."""
    output = subprocess.run(
        ["curl", "-qsSi", "--noproxy", "*", "--data-binary", "@-", *options,
         f"http://127.0.0.1:{folder.port}{path}"],
        input=body, capture_output=True, check=True, timeout=DEADLINE).stdout
    head, _, rest = output.removeprefix(b"HTTP/1.1 100 Continue\r\n\r\n").partition(b"\r\n\r\n")
    return int(head.split()[1]), head.decode().lower(), rest


def holds(folder, content):
    wait_until(lambda: len(folder.received) >= len(content))
    return folder.received == content


def test_a_raw_body_is_stored_and_acknowledged_however_it_is_framed(listen):
    folder = listen()
    ways = [[], ["-H", "Transfer-Encoding: chunked"], ["-H", "Expect: 100-continue"], ["-0"]]
    messages = [vxu(f"M{n}", "NTE|1||100% a+b&MESSAGEDATA=c") for n in range(len(ways))]
    for number, (options, message) in enumerate(zip(ways, messages)):
        status, _, body = curl(folder, message, *options)
        assert status == 200 and b"\rMSA|AA|M%d" % number in body
    assert holds(folder, b"".join(messages))


def test_a_declared_charset_is_honoured(listen, registry):
    folder = listen(inbox=False)
    message = vxu("M1", name="Müller")
    latin = message.decode().encode("latin-1")
    assert curl(folder, latin, "-H", 'Content-Type: text/plain; charset="ISO-8859-1"')[0] == 200
    wait_until(lambda: registry.messages == [message])


def test_each_bad_request_gets_its_cause_and_stores_nothing(listen):
    folder = listen({"Max Message Size": "2K"})
    good = vxu("M1")
    for body, options, status, cause in [
        (good, ["-X", "PUT"], 405, b"POST"),
        (good, ["-H", "Origin: https://pages.example"], 403, b"Web pages"),
        (good, ["-H", f"Origin: http://127.0.0.1:{folder.port}"], 403, b"Web pages"),
        (good, ["-H", "Content-Encoding: gzip"], 415, b"compression"),
        (good, ["-H", "Content-Type: multipart/form-data; boundary=x"], 415, b"multipart"),
        (good, ["-H", "Content-Type: text/plain; charset=runes"], 400, b"runes"),
        (good + b"\xfc", ["-H", "Content-Type: text/plain; charset=utf-8"], 400, b"byte"),
        (b"MESSAGEDATA=" + good, [], 400, b"%26"),
        (b"MESSAGEDATA=MSH%7", [], 400, b"%25"),
        (b"USERID=ehr", [], 400, b"MESSAGEDATA"),
        (b"hello", [], 400, b"message"),
        (b"", [], 400, b""),
        (vxu("M1", "NTE|" + "x" * 3000), [], 413, b""),
        (vxu("M1", "NTE|" + "x" * 200_000), [], 413, b""),
    ]:
        answer = curl(folder, body, *options)
        assert answer[0] == status and cause in answer[2], (options, body[:30], answer)
    assert curl(folder, good)[0] == 200
    assert holds(folder, good)


def test_a_file_keeps_its_bytes_and_name(listen):
    folder = listen({"Format": "FILE"})
    content = bytes(range(256))
    assert curl(folder, content, "-H", "Content-Type: text/plain; charset=utf-8",
                path="/in/scan%201.pdf")[0] == 200
    assert curl(folder, content, "-H", 'Content-Disposition: x; filename="../b;c.png"')[0] == 200
    assert holds(folder, content * 2)
    first, second = folder.names("request")
    assert "scan" in first and first.endswith("1.pdf") and second.endswith("c.png")


def test_the_login_chooses_the_folder(smm, root, registry):
    one = ListeningFolder(root / "one", registry, "HTTP", LOGIN, inbox=True)
    two = ListeningFolder(root / "two", registry, "HTTP", LOGIN | {"Source User Id": "lab"},
                          port=one.port, inbox=True)
    smm.daemon(root)
    one.wait_until_listening()
    wait_until(lambda: curl(one, b"", "-u", "ehr:p&ss word")[0] == 400)
    wait_until(lambda: curl(one, vxu("L1"), "--anyauth", "-u", "lab:p&ss word")[2].count(b"|AA|"))
    assert curl(one, vxu("E1"), "-u", "ehr:p&ss word")[0] == 200
    with ThreadPoolExecutor(15) as pool:
        guesses = list(pool.map(lambda n: curl(one, vxu("X"), "-u", f"ehr:guess{n}"), range(15)))
    assert all(status == 401 and "www-authenticate: basic" in head for status, head, _ in guesses)
    assert holds(one, vxu("E1")) and holds(two, vxu("L1"))
    wait_until(lambda: "wrong user id or password" in one.log)
    assert one.log.count("wrong user id") <= 10 and "guess" not in one.log


@pytest.mark.parametrize("source, sending", [
    ("HTTP", {"Type": "POST"}),
    ("HTTP", {"Type": "POST", "Authentication Method": "HEADER"}),
    ("HTTP", {"Type": "POST", "Authentication Method": "BASIC"}),
    ("HTTP", {"Type": "RAW"}),
    ("SOAP", {"Type": "SOAP"}),
    ("SOAP", {"Type": "SOAP 2014"}),
    ("SOAP", {"Type": "CA SOAP"}),
    ("SOAP", {"Type": "MA SOAP 2020"}),
], ids=str)
def test_smm_sends_to_smm(smm, scratch, root, registry, authority, source, sending):
    login = {} if sending["Type"] == "RAW" else LOGIN
    hub = ListeningFolder(root / "hub", registry, source, login | server_keys(authority))
    smm.daemon(root)
    clinic = Folder(scratch / "clinic", registry, sending | {
        "URL": f"https://127.0.0.1:{hub.port}/", "User Id": "ehr", "Password": "p&ss word"})
    messages = [vxu("M1", name="Müller & <Söhne> 5%+"), vxu("M2")]
    clinic.drop("a.hl7", *messages)
    hub.wait_until_listening()
    assert smm.once(clinic).status == ALL_ACCEPTED
    wait_until(lambda: len(registry.messages) == 2)
    assert registry.messages == messages


def test_a_repeat_gets_the_first_answer(listen):
    folder = listen({"Duplicate Window": "1h"})
    first, again, other = (curl(folder, vxu("M1"), "-H", f"Idempotency-Key: {key}")[2]
                           for key in "aab")
    assert first == again != other
    assert curl(folder, vxu("M2"), "-H", "Idempotency-Key: a")[0] == 200
    assert holds(folder, vxu("M1") * 2 + vxu("M2"))


def test_a_full_folder_asks_senders_to_wait(listen):
    folder = listen({"Max Waiting": "1"})
    answers = []
    wait_until(lambda: answers.append(curl(folder, vxu("M1"))) or answers[-1][0] != 200)
    status, head, body = answers.pop()
    assert status == 503 and "retry-after: " in head and b"MSA" not in body
    assert holds(folder, vxu("M1") * len(answers))
    for name in folder.names("request"):
        (folder.request / name).unlink()
    wait_until(lambda: curl(folder, vxu("M2"))[0] == 200)


def test_the_destination_answers_through_the_listener(listen, registry):
    registry.answer = replies.rejecting("M2")
    folder = listen({"Reply": "destination"}, inbox=False)
    for message, verdict in [(qbp("Q1"), b"MSA|AA|Q1"), (vxu("M2"), b"|M2\rERR|")]:
        status, _, body = curl(folder, message)
        assert status == 200 and verdict in body and b"|R1|" in body


def test_a_silent_destination_is_a_gateway_timeout(listen, new_registry):
    down = new_registry(listening=False)
    folder = listen({"Reply": "destination", "URL": down.url, "Timeout": "500ms"}, inbox=False)
    assert curl(folder, vxu("M1"))[0] == 504


def test_senders_and_folders_may_leave_with_requests_in_flight(smm, root, new_registry):
    down = new_registry(listening=False)
    leaving = ListeningFolder(root / "a", down, "HTTP", LOGIN | {"Reply": "destination"})
    staying = ListeningFolder(root / "b", down, "HTTP", LOGIN | {"Source User Id": "lab"},
                              port=leaving.port, inbox=True)
    smm.daemon(root)
    leaving.wait_until_listening()
    wait_until(lambda: curl(leaving, b"", "-u", "ehr:p&ss word")[0] == 400)
    gone, patient = (http.client.HTTPConnection("127.0.0.1", leaving.port, DEADLINE) for _ in "ab")
    for number, sender in enumerate([gone, patient]):
        sender.request("POST", "/", vxu(f"M{number}"), {"USERID": "ehr", "PASSWORD": "p&ss word"})
    gone.close()
    wait_until(lambda: b"|M1|" in b"".join(leaving.read(f"backup/{name}")
                                           for name in leaving.names("backup")))
    leaving.config.unlink()
    assert patient.getresponse().status == 504
    patient.close()
    wait_until(lambda: curl(staying, vxu("L1"), "-u", "lab:p&ss word")[0] == 200)


def test_a_form_keeps_every_byte_of_a_file(listen):
    folder = listen({"Format": "FILE"})
    assert curl(folder, b"MESSAGEDATA=a%00b%FF")[0] == 200
    assert holds(folder, b"a\0b\xff")


def test_large_bodies_take_turns_for_memory(listen):
    folder = listen({"Format": "FILE"})
    body = b"x" * 12_000_000
    with ThreadPoolExecutor(5) as pool:
        assert list(pool.map(lambda _: curl(folder, body)[0], range(5))) == [200] * 5
    assert holds(folder, body * 5)
