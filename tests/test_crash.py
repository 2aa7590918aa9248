"""After kill -9, only the message in flight is sent again, and every output holds it once."""

import random
import re

from harness import replies
from harness.messages import split, vxu, vxus
from harness.process import ALL_ACCEPTED
from harness.waiting import wait_until


def answered(folder, name):
    return [found.decode() for found in re.findall(rb"MSA\|..\|(\w+)", folder.read(name))]


def rejected_messages(folder):
    names = [name for name in folder.names("request") if ".rejected" in name]
    return sorted(message for name in names for message in split(folder.rejected(name)[0]))


def test_a_kill_in_mid_file(smm, folder, registry):
    folder.configure({"Retry Schedule": "1h"})
    messages = vxus(100)
    registry.answer = replies.rejecting("M10", "M90")
    registry.stall_at("M50")
    folder.drop("a.hl7", *messages)
    daemon = smm.daemon(folder)
    wait_until(lambda: len(registry.requests) == 50)
    daemon.kill()
    registry.release()

    # Neither the retry schedule nor the settle time may delay a file that was under way.
    folder.configure({"Settle Time": "1h"})
    daemon = smm.daemon(folder)
    folder.wait_until_sent("a.hl7")
    daemon.stop()
    assert registry.messages == messages[:50] + messages[49:]
    assert folder.names("sent") == folder.names("backup") == ["a.hl7"]
    assert split(folder.read("sent/a.hl7")) == messages
    assert answered(folder, "response/a.hl7") == [f"M{number}" for number in range(1, 101)]
    assert rejected_messages(folder) == [vxu("M10"), vxu("M90")]
    assert [line["ordinal"] for line in folder.history] == list(range(1, 101))


def test_kills_at_any_moment(smm, folder, registry):
    chance = random.Random(2)
    files = {f"{number:02}.hl7": vxus(chance.choice([1, 3, 60]), f"F{number}M")
             for number in range(40)}
    for name, messages in files.items():
        folder.drop(name, *messages)
    refused = [f"F{number}M1" for number in range(0, 40, 3)]
    registry.answer = replies.rejecting(*refused)
    everything = [message for messages in files.values() for message in messages]

    moments = sorted(chance.sample(range(1, len(everything)), 12))
    for moment in moments:
        daemon = smm.daemon(folder)
        wait_until(lambda: len(registry.requests) >= moment)
        daemon.kill()
    smm.once(folder)

    assert smm.once(folder).status == ALL_ACCEPTED
    assert list(dict.fromkeys(registry.messages)) == everything
    assert len(registry.requests) <= len(everything) + len(moments)
    assert {name: split(folder.read(f"sent/{name}")) for name in folder.names("sent")} == files
    for name, messages in files.items():
        assert len(answered(folder, f"response/{name}")) == len(messages)
    assert rejected_messages(folder) == sorted(map(vxu, refused))
