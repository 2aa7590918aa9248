"""One daemon sends a million messages, and needs no more at the end than near the start."""

import itertools
import os
import random
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from bench.dialects import SOAP
from harness.folder import Folder
from harness.messages import vxu
from harness.process import PROGRAM
from harness.waiting import wait_until

ROUNDS = 10
WARM_UP_ROUNDS = 3
FILE_SIZES = [50_000, 20_000] + [2_000] * 10 + [50] * 180 + [1] * 1_000
REJECT_EVERY = 97
ROUND_SECONDS = 900

# A leak of six bytes a message comes to more.
SPARE_KILOBYTES = 4_000
# Samples can miss what lasts only a moment.
SPARE_DESCRIPTORS = 8
SPARE_THREADS = 2


@pytest.fixture
def fast_registry(full_size_only, authority):
    """The benchmark's registry, which accepts everything. Python's would take an hour."""
    program = "tests/bench/registry"
    subprocess.run(["make", "-s", program], cwd=PROGRAM.parent, check=True)
    certificate, key = authority.issue()
    command = [PROGRAM.parent / program, "-c", certificate, "-k", key, *SOAP.arguments]
    with subprocess.Popen(command, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def take_control_ids():
            print(file=process.stdin, flush=True)
            return process.stdout.readline().split()

        yield SimpleNamespace(url=f"https://127.0.0.1:{int(process.stdout.readline())}/",
                              authority=authority, take_control_ids=take_control_ids)


def usage(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    status = dict(line.split(":", 1) for line in lines)
    return SimpleNamespace(kilobytes=int(status["VmRSS"].split()[0]),
                           descriptors=len(os.listdir(f"/proc/{pid}/fd")),
                           threads=int(status["Threads"]))


def drop_files(folder, round_number, serials):
    """Returns the control ids to be accepted. The rest hold a byte that XML forbids."""
    sizes = random.Random(round_number).sample(FILE_SIZES, len(FILE_SIZES))
    good = []
    for index, size in enumerate(sizes):
        numbers = list(itertools.islice(serials, size))
        good += [f"M{n}" for n in numbers if n % REJECT_EVERY]
        folder.drop(f"{round_number}-{index:04}.hl7",
                    *(vxu(f"M{n}", "NTE|" if n % REJECT_EVERY else "NTE|\1") for n in numbers))
    return good


def watch_until_sent(folder, daemon):
    samples = []

    def sent():
        assert daemon.running
        samples.append(usage(daemon.pid))
        return all(".rejected" in name for name in folder.names("request"))

    wait_until(sent, ROUND_SECONDS)
    return samples


def take_rejected(folder):
    found = 0
    for name in folder.names("request"):
        found += folder.rejected(name)[0].count(b"MSH|")
        (folder.request / name).unlink()
    return found


def test_memory_descriptors_and_threads_stay_flat(fast_registry, smm, root, count):
    folder = Folder(root / "clinic", fast_registry)
    daemon = smm.daemon(root)
    serials = itertools.count(1)
    early, late = [], []
    for round_number in range(ROUNDS):
        good = drop_files(folder, round_number, serials)
        samples = watch_until_sent(folder, daemon)
        (early if round_number < WARM_UP_ROUNDS else late).extend(samples)
        assert fast_registry.take_control_ids() == good
        assert take_rejected(folder) == sum(FILE_SIZES) - len(good)
        count("messages accepted", len(good))
        count("messages rejected", sum(FILE_SIZES) - len(good))
        count("files", len(FILE_SIZES))

    for what, spare in [("kilobytes", SPARE_KILOBYTES), ("descriptors", SPARE_DESCRIPTORS),
                        ("threads", SPARE_THREADS)]:
        before, after = (max(getattr(sample, what) for sample in part) for part in (early, late))
        count(f"most {what} in the first {WARM_UP_ROUNDS} rounds", before)
        count(f"most {what} after them", after)
        assert after <= before + spare, what
