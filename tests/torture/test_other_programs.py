"""What staff, their scripts and their record systems do to a folder while smm works in it."""

import contextlib
import itertools
import os
import random
import shutil
import signal
import socket
import threading
import time
import zlib
from collections import Counter
from pathlib import Path

import pytest

from harness.messages import enveloped, split, vxu
from harness.process import ALL_ACCEPTED, ALREADY_SERVED, REJECTED_OR_HELD
from harness.users import NOBODY, as_nobody, give, needs_root
from harness.waiting import stays_true, wait_until

from .clinic import mixed
from .disk_steps import (
    Outage, Stall, finish, received, serve, start_in_mid_file, wait_until_idle,
)

either_pause = pytest.mark.parametrize("pause", [Stall, Outage])


@contextlib.contextmanager
def script(step):
    """Runs step() again and again beside the test, and once more after it."""
    done = threading.Event()

    def run():
        while not done.wait(0.005):
            step()

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    step()


def outputs(folder, place):
    return [m for name in folder.names(place) for m in split(folder.read(f"{place}/{name}"))]


def shown_as_rejected(folder):
    names = [name for name in folder.names("request") if ".rejected" in name]
    return [message for name in names for message in split(folder.rejected(name)[0])]


def to_be_rejected(clinic):
    return [message for job in clinic.jobs for message in job.rejected]


# Slow writers


@pytest.mark.parametrize("start", ["smm first", "writer first"])
@pytest.mark.parametrize(
    "users",
    ["the same", pytest.param("smm is root", marks=needs_root),
     pytest.param("the writer is root", marks=needs_root)],
)
def test_a_writer_that_pauses_in_mid_message(smm, clinic, scratch, size, users, start):
    if not size(start == "smm first", True):
        pytest.skip("only in make torture")
    folder, options = clinic.folder, {}
    folder.configure({"Settle Time": None})
    if users == "the writer is root":
        give(folder.path, NOBODY)
        options = as_nobody(smm, scratch)
    content = clinic.expect("a.hl7", mixed(10, "A")).content
    daemon = start == "smm first" and serve(smm, clinic, **options)

    with open(folder.request / "a.hl7", "wb", buffering=0) as file:
        if users == "smm is root":
            os.fchown(file.fileno(), NOBODY, NOBODY)
        file.write(content[:-30])
        daemon = daemon or smm.daemon(folder, **options)
        assert stays_true(lambda: not folder.names("backup"), size(3, 10))
        file.write(content[-30:])
    # Without a lease, the default is a minute.
    folder.configure({"Settle Time": "50ms"})
    finish(daemon, clinic)


def test_a_writer_that_closes_its_batch_while_it_pauses(smm, clinic, size):
    messages = mixed(10, "A")
    content = clinic.expect("a.hl7", messages, enveloped(*messages)).content
    daemon = serve(smm, clinic)
    clinic.folder.write("a.hl7", content[:-50])
    assert stays_true(lambda: not clinic.folder.names("backup"), size(3, 10))
    clinic.folder.write("a.hl7", content[-50:])
    finish(daemon, clinic)


# Requests that change


def replace(clinic, last, messages):
    return clinic.drop("a.hl7", messages)


def overwrite(clinic, last, messages):
    job = clinic.expect("a.hl7", messages)
    (clinic.folder.request / "a.hl7").write_bytes(job.content)
    return job


def append(clinic, last, messages):
    return clinic.append(last, messages)


def continue_the_last_message(clinic, last, messages):
    more, fate = b"NTE|1||late\r", last.fates[-1]
    clinic.folder.write("a.hl7", more)
    return clinic.expect("a.hl7", [fate.sent + more], last.content + more, fate.ordinal)


def delete_and_write_anew(clinic, last, messages):
    (clinic.folder.request / "a.hl7").unlink()
    time.sleep(0.05)
    return overwrite(clinic, last, messages)


CHANGES = [replace, overwrite, append, continue_the_last_message, delete_and_write_anew]


@either_pause
@pytest.mark.parametrize("kills", [False, True], ids=["running", "with kills"])
def test_a_request_that_changes_several_times(smm, root, new_clinic, size, count, pause, kills):
    for seed in range(size(1, 15)):
        chance = random.Random(seed)
        clinic = new_clinic(root / str(seed))
        messages = mixed(20, "A")
        paused = pause(clinic, messages[10])
        job = clinic.drop("a.hl7", messages)
        daemon, resends = smm.daemon(clinic.folder), 0
        paused.wait()
        for number, change in enumerate(chance.sample(CHANGES * 2, 8)):
            print(f"seed {seed}: {change.__name__}")
            job = change(clinic, job, mixed(chance.randint(1, 15), f"N{number}M"))
            if kills and chance.random() < 0.4:
                daemon.kill()
                daemon, resends = smm.daemon(clinic.folder), resends + clinic.setup.lanes
            wait_until(lambda: job.output in clinic.folder.names("backup"))
            count("changes")
        if chance.random() < 0.5:
            (clinic.folder.request / "a.hl7").unlink()
        paused.end()
        finish(daemon, clinic, resends)


@either_pause
def test_requests_that_are_deleted_are_sent_from_their_backups(smm, clinic, pause):
    daemon, paused = start_in_mid_file(smm, clinic, pause)
    for job in clinic.jobs:
        (clinic.folder.request / job.request).unlink()
    paused.end()
    finish(daemon, clinic)


def test_a_program_that_keeps_appending(smm, clinic, size, count):
    """Its gaps are such that some writes meet smm as it takes the file in, or removes it."""
    folder, chance = clinic.folder, random.Random(1)
    folder.configure({"Settle Time": "1ms"})
    daemon = serve(smm, clinic)
    messages = mixed(size(100, 1000), "A")
    for message in messages:
        folder.write("a.hl7", message)
        time.sleep(chance.uniform(0, 0.05))
    clinic.expect("a.hl7", messages)
    wait_until_idle(clinic)
    daemon.stop()
    assert received(clinic) == messages
    assert Counter(outputs(folder, "sent")) == Counter(messages)
    assert Counter(shown_as_rejected(folder)) == Counter(to_be_rejected(clinic))
    count("appends", len(messages))


# Scripts that take files away


def send_through_outages(smm, clinic, files):
    """Each outage makes smm show an instalment of rejections, and a kill follows every other."""
    messages = []
    for number in range(files):
        messages += (more := mixed(40, f"F{number}M"))
        clinic.drop(f"{number:03}.hl7", more)
    daemon, kills = None, 0
    for number, message in enumerate(messages[10::17]):
        outage = Outage(clinic, message)
        daemon = daemon or smm.daemon(clinic.folder)
        wait_until(lambda: messages[messages.index(message) - 1] in received(clinic))
        outage.wait()
        if number % 2:
            daemon.kill()
            daemon, kills = None, kills + 1
    outage.end()
    return daemon or smm.daemon(clinic.folder), kills * clinic.setup.lanes


def test_a_script_that_takes_each_rejected_file_away(smm, clinic, scratch, size, count):
    folder, taken = clinic.folder, []

    def take():
        for name in folder.names("request"):
            if ".rejected" in name:
                taken.append((folder.request / name).rename(scratch / f"{len(taken)}.rejected"))

    with script(take):
        daemon, resends = send_through_outages(smm, clinic, size(3, 40))
        wait_until_idle(clinic)
    daemon.stop()
    for path in taken:
        path.rename(folder.request / path.name)
    clinic.check_finished(resends)
    count("rejected files", len(taken))


def test_a_script_that_renames_each_rejected_file_to_send_it_again(smm, clinic, size):
    folder, numbers = clinic.folder, itertools.count()

    def rename():
        for name in folder.names("request"):
            if ".rejected" in name and not name.startswith("again"):
                (folder.request / name).rename(folder.request / f"again{next(numbers)}.hl7")

    for number in range(size(20, 150)):
        clinic.drop(f"{number:03}.hl7", mixed(15, f"F{number}M"))
    rejected = to_be_rejected(clinic)
    with script(rename):
        daemon = smm.daemon(folder)
        wait_until(lambda: len(received(clinic)) >= 15 * len(clinic.jobs) + len(rejected))
        wait_until_idle(clinic)
    daemon.stop()
    assert Counter(received(clinic)) - Counter(set(received(clinic))) == Counter(rejected)
    assert Counter(shown_as_rejected(folder)) == Counter(rejected)


def rename(path, to):
    path.rename(to)


def copy_and_delete(path, to):
    """As mv does between disks, and as a record system does when it imports a file."""
    shutil.copy(path, to)
    path.unlink()


@either_pause
@pytest.mark.parametrize("move", [rename, copy_and_delete])
def test_a_script_that_moves_outputs_away_in_mid_file(smm, clinic, scratch, pause, move):
    folder, places = clinic.folder, ["sent", "response", "update"]
    daemon, paused = start_in_mid_file(smm, clinic, pause)
    wait_until(lambda: len(folder.history) == 20)
    for place in places:
        move(folder / place / "a.hl7", scratch / place)
    paused.end()
    wait_until_idle(clinic)
    daemon.stop()
    for place in places:
        rest = folder.read(f"{place}/a.hl7")
        (folder / place / "a.hl7").write_bytes((scratch / place).read_bytes() + rest)
    clinic.check_finished()


# Someone tidies up


def delete(path):
    (shutil.rmtree if path.is_dir() else os.unlink)(path)


@either_pause
@pytest.mark.parametrize("killed", [False, True], ids=["running", "killed"])
@pytest.mark.parametrize(
    "name", ["request/.work", "backup/a.hl7", "backup/b.hl7", "backup", "smm.lock", "smm.log.txt"]
)
def test_deleting_what_smm_can_make_again(smm, clinic, pause, name, killed):
    folder = clinic.folder
    daemon, paused = start_in_mid_file(smm, clinic, pause)
    if killed:
        daemon.kill()
    delete(folder / name)
    paused.end()
    daemon = smm.daemon(folder) if killed else daemon
    wait_until_idle(clinic)
    # A backup that smm had already read is not made again.
    for job in clinic.jobs:
        if name.startswith("backup") and job.output not in folder.names("backup"):
            (folder / "backup").mkdir(exist_ok=True)
            (folder / "backup" / job.output).write_bytes(job.content)
    finish(daemon, clinic, resends=clinic.setup.lanes if killed else 0)


@either_pause
@pytest.mark.parametrize("name", [".smm", ".smm/journal", "the files in .smm"])
def test_deleting_its_state_may_resend_but_loses_nothing(smm, clinic, pause, name):
    folder = clinic.folder
    daemon, paused = start_in_mid_file(smm, clinic, pause)
    wait_until(lambda: len(folder.history) == 20)
    for path in (folder / ".smm").iterdir() if " " in name else [folder / name]:
        delete(path)
    paused.end()
    wait_until_idle(clinic)
    daemon.stop()
    assert set(outputs(folder, "sent")) == set(received(clinic))
    assert set(shown_as_rejected(folder)) == set(to_be_rejected(clinic))


# Two of smm


def test_many_smms_that_start_at_once(smm, root, new_clinic, size, count):
    for round_ in range(size(2, 20)):
        top = root / str(round_)
        clinics = [new_clinic(top / name) for name in "ab"]
        for clinic in clinics:
            clinic.drop("a.hl7", mixed(100, "A"))
        roots = [top, top, top, clinics[0].folder]
        onces = [smm.start("run", "--once", top) for _ in range(2)]
        daemons = [smm.daemon(path) for path in roots]
        for once in onces:
            assert once.wait().status in [ALL_ACCEPTED, REJECTED_OR_HELD, ALREADY_SERVED]
        for clinic in clinics:
            wait_until_idle(clinic)
        wait_until(lambda: sum(daemon.running for daemon in daemons[:3]) <= 1)
        for daemon in daemons:
            assert daemon.stop().status in [0, ALREADY_SERVED]
        for clinic in clinics:
            clinic.check_finished()
        count("processes", len(onces + daemons))


def test_a_second_smm_takes_over_from_one_that_is_killed(smm, root, clinic, new_clinic):
    first, stall = start_in_mid_file(smm, clinic, Stall)
    other = new_clinic(root / "other")
    second = smm.daemon(root)
    other.folder.wait_for_marker("smm-is-waiting")
    first.kill()
    stall.end()
    second.signal(signal.SIGHUP)  # or wait for its next scan
    finish(second, clinic, resends=clinic.setup.lanes)


@either_pause
def test_a_second_smm_after_the_lock_file_was_deleted(smm, clinic, pause):
    """People delete a lock file when they think it stale, and try again."""
    daemon, paused = start_in_mid_file(smm, clinic, pause)
    (clinic.folder / "smm.lock").unlink()
    second = smm.start("run", "--once", clinic.folder)
    stays_true(lambda: second.running)
    paused.end()
    second.wait()
    daemon.signal(signal.SIGHUP)
    finish(daemon, clinic)


# Lost events


def overflow_inotify(folder):
    limit = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if limit > 1 << 20:
        pytest.skip("fs.inotify.max_queued_events is too high to reach")
    # Events that repeat the one before are merged, so two files take turns.
    paths = [folder.request / ".tick", folder.request / ".tock"]
    for path in itertools.islice(itertools.cycle(paths), limit + 100):
        path.touch()
    for path in paths:
        path.unlink()


@needs_root
def test_an_inotify_overflow(smm, root, scratch, clinic, new_clinic):
    """smm may take no lease on these files, so it has only events to go by."""
    folder = clinic.folder
    give(folder.path, NOBODY)
    daemon = smm.daemon(root, **as_nobody(smm, scratch))
    folder.wait_for_marker("smm-is-waiting")
    with open(folder.request / "a.hl7", "wb", buffering=0) as file:
        file.write(clinic.expect("a.hl7", mixed(10, "A")).content)
        wait_until(lambda: "open for writing" in folder.log)
        daemon.signal(signal.SIGSTOP)
        os.waitpid(daemon.pid, os.WUNTRACED)
        overflow_inotify(folder)
    clinic.drop("b.hl7", mixed(10, "B"))
    newcomer = new_clinic(root / "region/newcomer")
    newcomer.drop("a.hl7", mixed(10, "C"))
    give(newcomer.folder.path, NOBODY)
    daemon.signal(signal.SIGCONT)
    wait_until_idle(newcomer)
    finish(daemon, clinic)
    newcomer.check_finished()


# Odd things among the requests


def pdf():
    page = zlib.compress(b"BT (Vaccination record) Tj ET" + random.Random(1).randbytes(200_000))
    return b"%%PDF-1.7\n%%\xe2\xe3\xcf\xd3\n1 0 obj\n<<>>\nstream\n%b\nendstream\n%%%%EOF\n" % page


def test_things_that_are_no_requests(smm, clinic, scratch):
    request = clinic.folder.request
    daemon = serve(smm, clinic)
    os.mkfifo(request / "0 fifo.hl7")
    pipe = os.open(request / "0 fifo.hl7", os.O_RDWR | os.O_NONBLOCK)
    os.write(pipe, vxu("Piped"))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(request / "1.sock"))
    for number, target in enumerate(["nowhere", "3 link.hl7", "0 fifo.hl7", "a.hl7", ".."], 2):
        (request / f"{number} link.hl7").symlink_to(target)
    for name in ["7 scan.pdf", "8 scan.hl7"]:
        clinic.folder.drop(name, pdf())
    held = clinic.folder.names("request")
    clinic.drop("a.hl7", mixed(10, "A"))
    finish(daemon, clinic, bystanders=held)
    assert os.read(pipe, 4096) == vxu("Piped")
    os.close(pipe)
    assert [clinic.folder.log.count(f"{name} is held") for name in held] == [1] * len(held)


@either_pause
@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to("b.hl7")],
                         ids=["FIFO", "folder", "symlink"])
def test_a_request_that_becomes_something_else_in_mid_file(smm, clinic, pause, make):
    daemon, paused = start_in_mid_file(smm, clinic, pause)
    (path := clinic.folder.request / "a.hl7").unlink()
    make(path)
    paused.end()
    finish(daemon, clinic, bystanders=["a.hl7"])
    assert os.path.lexists(path)


NAMES = {
    "spaces": b" two  words .hl7 ",
    "newlines": b"a\n2030-01-01 00:00:00 forged\r\n--- forged\nMSH|.hl7",
    "invalid UTF-8": b"\xff\xfe caf\xe9 \xc3.hl7",
    "signs": b"-%s%n\\\"'$(x)*<&>\x1b[2J\x7f.hl7",
    "255 bytes": b"n" * 251 + b".hl7",
    "255 bytes of UTF-8": "€".encode() * 85,
    "255 bytes, invalid": b"\x80" * 255,
    "255 bytes of extension": b"a." + b"x" * 253,
}


@pytest.mark.parametrize("name", NAMES.values(), ids=NAMES)
def test_odd_names_through_an_outage_and_a_kill(smm, clinic, name):
    folder, messages = clinic.folder, mixed(30, "A")
    outage = Outage(clinic, messages[10])
    clinic.drop(os.fsdecode(name), messages)
    daemon = smm.daemon(folder)
    outage.wait()
    wait_until(lambda: len(folder.names("request/.work")) == 20)
    daemon.kill()
    outage.end()
    finish(smm.daemon(folder), clinic)
    assert not any(line.startswith(("2030", "---", "MSH")) for line in folder.log.splitlines())
    assert "\x1b" not in folder.log
