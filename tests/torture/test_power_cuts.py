"""Real power cuts: an ext4 image is shut down under smm, without a flush, and mounted again."""

import contextlib
import os
import random
import signal
import time
from dataclasses import dataclass, field
from pathlib import Path

from harness.messages import control_id_of
from harness.waiting import DEADLINE, wait_until

from .clinic import mixed
from .disk_mounts import Ext4

# With data=writeback, a file's length may reach the disk without its bytes.
MOUNT_OPTIONS = ["data=ordered", "data=writeback,noauto_da_alloc", "data=writeback,commit=1"]
MOMENTS = ["sending", "recovery", "the end of a file", "an outage", "taking files in"]
LONGEST_LOSS = 1.0
UNDER_EVERY_SETUP = True


@dataclass
class Life:
    """From a start of smm to the cut. Each message has the times between which it arrived."""

    arrivals: list = field(default_factory=list)
    cut_at: float = 0


class Run:
    """One image, and all the cuts that it suffers."""

    def __init__(self, smm, disk, clinic, seed):
        self.smm, self.disk, self.clinic = smm, disk, clinic
        self.random = random.Random(seed)
        self.lives = []
        self.messages = []
        self.looked_at = 0

    @property
    def received(self):
        """Of the first destination."""
        return next(iter(self.clinic.setup.received.values()))

    def drop_files(self):
        sizes = [self.random.randint(300, 2500)] + self.random.choices([1, 2, 8], k=80)
        if self.random.random() < 0.5:
            sizes.reverse()
        for size in sizes:
            number = len(self.clinic.jobs)
            self.messages += (messages := mixed(size, f"F{number}M"))
            self.clinic.drop(f"{number:05}.hl7", messages)
        # A request that its own writer had not synced is not smm's to lose.
        self.disk.sync()

    def look(self):
        """Notes what has arrived since the last look. Returns how many different messages have."""
        before, self.looked_at = self.looked_at, time.monotonic()
        received = self.received
        new = len(received) - sum(len(life.arrivals) for life in self.lives)
        self.lives[-1].arrivals += [(before, time.monotonic())] * new
        return len(set(received))

    def watch(self, until, then):
        end = time.monotonic() + DEADLINE
        while not until(self.look()):
            assert time.monotonic() < end, "smm makes no progress"
            time.sleep(0.001)
        end = time.monotonic() + self.random.uniform(0, then)
        while time.monotonic() < end:
            self.look()
            time.sleep(0.001)

    def end_of_a_file(self, after):
        ends = [0]
        for job in self.clinic.jobs:
            ends.append(ends[-1] + job.fates[-1].ordinal)
        return self.random.choice([end for end in ends if end > after][:20])

    def cut_during(self, moment):
        done = len(set(self.received))
        if moment == "taking files in" or len(self.messages) - done < 100:
            self.drop_files()
        target = self.random.randint(done + 1, len(self.messages) - 1)
        outage = moment == "an outage"
        self.clinic.setup.outage_at = control_id_of(self.messages[target]) if outage else None
        if moment == "the end of a file":
            target = self.end_of_a_file(done)

        self.lives.append(Life())
        daemon = self.smm.daemon(self.clinic.folder)
        if moment in ["recovery", "taking files in"]:
            self.watch(lambda _: has_lock_open(daemon), 0.02 if moment == "recovery" else 0.1)
        else:
            self.watch(lambda count: count >= target, 0.15)

        # Stopping does not wait for a call in progress, so the cut can fall inside a sync.
        daemon.signal(signal.SIGSTOP)
        self.disk.cut_power()
        self.lives[-1].cut_at = time.monotonic()
        daemon.kill()
        self.disk.unmount()
        self.disk.mount(self.random.choice(MOUNT_OPTIONS))
        self.look()

    def finish(self):
        self.clinic.setup.outage_at = None
        daemon = self.smm.daemon(self.clinic.folder)
        self.clinic.folder.wait_until_sent(*(job.request for job in self.clinic.jobs))
        wait_until(lambda: self.clinic.folder.markers == ["smm-is-waiting"])
        daemon.stop()

    def losses(self):
        """For each cut, how many outcomes it lost, and how long before it the first had come."""
        received, lanes, start = self.received, self.clinic.setup.lanes, 0
        last_arrival = {message: index for index, message in enumerate(received)}
        for life in self.lives:
            times = life.arrivals
            lost = [i for i in range(len(times)) if last_arrival[received[start + i]] > start + i]
            start += len(times)
            # An outcome is noted before its lane's next message arrives, and a lane decides to
            # send after its previous one has. So however slow this machine, the bound is exact.
            if lost and lost[0] + 2 * lanes < len(times):
                assert times[-1 - lanes][0] - times[lost[0] + lanes][1] <= LONGEST_LOSS
            yield len(lost), life.cut_at - times[lost[0]][0] if lost else 0


def has_lock_open(daemon):
    with contextlib.suppress(FileNotFoundError):
        descriptors = Path(f"/proc/{daemon.pid}/fd").iterdir()
        return any(os.readlink(fd).endswith("/smm.lock") for fd in descriptors)
    return False


def test_power_cuts(smm, scratch, new_clinic, size, count):
    losses = []
    for seed in range(size(1, 10)):
        with Ext4(scratch / f"{seed}.img", scratch / f"disk{seed}", 256, 32768) as disk:
            run = Run(smm, disk, new_clinic(disk.path / "clinic"), seed)
            for moment in MOMENTS * size(1, 2):
                print(f"seed {seed}, cut {len(run.lives) + 1}: {moment}")
                run.cut_during(moment)
                run.clinic.check_midway(resends=len(run.received), torn=True)
                count(f"cuts during {moment}")
            run.finish()
            losses += (of_this_run := list(run.losses()))
            # A cut can fall between the copies of one message.
            others, lanes = len(run.clinic.setup.received) - 1, run.clinic.setup.lanes
            resends = sum(lost + others * (lost + lanes) for lost, _ in of_this_run)
            tally = run.clinic.check_finished(resends)
        disk.image.unlink()
        count("messages", tally.accepted + tally.rejected)
        count("resent", tally.resent)
    count("most resent after one cut", max(lost for lost, _ in losses))
    count("ms before its cut, the oldest of those resent", int(1000 * max(t for _, t in losses)))


def test_a_request_that_its_writer_never_synced_is_whole_after_a_cut(smm, scratch, new_clinic):
    with Ext4(scratch / "disk.img", scratch / "disk", 64, 4096) as disk:
        clinic = new_clinic(disk.path / "clinic")
        disk.sync()
        messages = mixed(600, "M")
        content = clinic.expect("a.hl7", messages).content
        with open(clinic.folder.request / "a.hl7", "wb", buffering=0) as request:
            request.write(content[:40960])
            os.fsync(request.fileno())
            request.write(content[40960:])
        clinic.setup.outage_at = control_id_of(messages[500])
        smm.once(clinic.folder)
        disk.cut_power()
        disk.unmount()
        disk.mount("data=ordered")

        assert clinic.folder.read("request/a.hl7") == content
        clinic.setup.outage_at = None
        smm.once(clinic.folder)
        clinic.check_finished(resends=0)
