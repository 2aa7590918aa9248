"""What it costs to look: smm status, smm find, and an open web page."""

import datetime
import json
import os
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import messages
from checks import check
from figures import Figure, Round, Row
from harness.ports import free_port
from movers import Mover
from rig import Rig
from session import new_site, serve

RUNS = 7
HISTORY_DAYS = 50

# As in src/web/page/.
SECONDS_BETWEEN_UPDATES = 3


def race(*commands: list[str | Path]) -> list[tuple[float, str]]:
    """The median time in ms of each command, and its output. They take turns."""
    runs: list[list[tuple[float, str]]] = [[] for _ in commands]
    for _ in range(RUNS):
        for command, results in zip(commands, runs):
            start = time.perf_counter()
            # To /dev/null, grep would stop at the first match.
            output = subprocess.check_output(command, text=True)
            results.append(((time.perf_counter() - start) * 1000, output))
    return [sorted(results)[RUNS // 2] for results in runs]


def add_history(folder: Path, count: int) -> None:
    """Puts so many outcomes on earlier days, modelled on a line that smm wrote."""
    model = json.loads(next((folder / "history").iterdir()).read_text().splitlines()[0])
    for age in range(1, HISTORY_DAYS + 1):
        day = datetime.date.today() - datetime.timedelta(days=age + 1)
        line = model | {"time": f"{day}T12:00:00+00:00", "file": f"vxu-{day}.hl7",
                        "control_id": "VXU%08d", "ordering_key": "%07d^^^CLINIC"}
        template = json.dumps(line, separators=(",", ":")) + "\n"
        (folder / f"history/{day}.jsonl").write_text("".join(
            template % (number, number) for number in range(age - 1, count, HISTORY_DAYS)))


def status(rig: Rig, mover: Mover) -> Round:
    files = messages.a_file_each(messages.reports(rig.scaled(1_000)))
    with (new_site(rig, rig.free, rig.plain, len(files)) as site,
          serve(site, mover, rig.free) as session):
        session.deliver(files)
        add_history(site.connections[0].folder, rig.scaled(1_000_000))
        rig.flush_disk()
        (listing, _), (ours, output) = race(
            ["ls", "-lR", *(connection.request for connection in site.connections)],
            [rig.build / "smm", "status", "--json", site.root])
    check([connection["accepted"] for connection in json.loads(output)["connections"]]
          == [1] * len(files), "smm status did not count each connection's message")
    return {
        Figure("ls -lR, ms", 1): listing,
        Figure("smm status, ms", 1): ours,
        Figure("smm status / ls -lR", 2, at_most=5): ours / listing,
    }


def find(rig: Rig, mover: Mover) -> Round:
    count = rig.scaled(1_000_000)
    with new_site(rig, rig.free, rig.plain) as site, serve(site, mover, rig.free) as session:
        session.deliver([messages.one_file(messages.reports(1))])
    folder = site.connections[0].folder
    add_history(folder, count)
    rig.flush_disk()
    measured = {}
    for kind, text in [("control id", f"VXU{count // 2:08}"), ("patient", f"{count // 2:07}")]:
        (grep, _), (ours, output) = race(["grep", "-rF", text, folder / "history"],
                                         [rig.build / "smm", "find", text, site.root])
        check(output.count("accepted at") == 1, f"smm find did not give one hit by {kind}")
        measured |= {
            Figure(f"by {kind}: grep -F, ms"): grep,
            Figure(f"by {kind}: smm find, ms"): ours,
            Figure(f"by {kind}: smm find / grep -F", 2, at_most=2): ours / grep,
        }
    return measured


def poll(port: int, token: str, folder: Path, closed: threading.Event) -> None:
    """Asks for all that the overview and a connection's page show, as if both were open."""
    path = urlencode({"path": folder})
    with closing(HTTPConnection("127.0.0.1", port)) as client:
        while not closed.is_set():
            for view in ("overview", f"connection?{path}&minutes=1", f"causes?{path}&since=7d"):
                client.request("GET", f"/api/{view}", headers={"Authorization": f"Bearer {token}"})
                reply = client.getresponse()
                text = reply.read()
                check(reply.status == 200, f"the page answered {view} with {text!r}")
            closed.wait(SECONDS_BETWEEN_UPDATES)


@contextmanager
def open_page(port: int, token: str, folder: Path) -> Iterator[None]:
    closed = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        polling = pool.submit(poll, port, token, folder, closed)
        try:
            yield
        finally:
            closed.set()
        polling.result()


def rate_with_web(rig: Rig, mover: Mover, files: list[messages.File], is_open: bool) -> float:
    port = free_port()
    ini = rig.new_folder() / "smm.ini"
    token_file = ini.with_name("web.token")
    ini.write_text(f"[web]\nlisten = 127.0.0.1:{port}\ntoken_file = {token_file}\n")
    mover = mover._replace(command=[*mover.command, "--config", os.fspath(ini)])
    with new_site(rig, rig.apart, rig.plain) as site, serve(site, mover, rig.apart) as session:
        if not is_open:
            return session.deliver(files).rate
        with open_page(port, token_file.read_text().strip(), site.connections[0].folder):
            return session.deliver(files).rate


def page(rig: Rig, mover: Mover) -> Round:
    files = [messages.one_file(messages.reports(rig.scaled(100_000)))]
    unwatched, watched = (rate_with_web(rig, mover, files, is_open) for is_open in (False, True))
    return {
        Figure("page closed, messages/s"): unwatched,
        Figure("page open, messages/s"): watched,
        Figure("cost of the page, %", 1, under=5): (1 - watched / unwatched) * 100,
    }


ONLOOKERS = {
    "status": Row("smm status on 1,000 served connections, one with a million outcomes", status),
    "find": Row("smm find over a million outcomes", find),
    "page": Row("One file of 100,000 messages, with the web page closed and open", page, rounds=3),
}
