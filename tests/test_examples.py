"""The examples in samples/: what they say, and that their folders bear it out."""

import contextlib
import os
import re
import shutil
from xml.etree import ElementTree

import pytest
from harness.databases import Sqlite, need_driver
from harness.process import USAGE_ERROR, Process
from harness.shared import CHECKOUT

# One at a time: a script cannot hold the ports that it has picked until its servers listen.
pytestmark = pytest.mark.xdist_group("examples")

LOCKS = "{urn:example:locks:1}"


def start(smm, scratch, name, *arguments, **environment):
    """The smm fixture stops it, should the test fail."""
    environment = {"SMM": str(smm.program), "TMPDIR": str(scratch)} | environment
    smm.processes.append(Process([CHECKOUT / "samples" / name / "run", *arguments], environment,
                                 cwd=scratch))
    return smm.processes[-1]


def need(program):
    if not shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin"):
        pytest.skip(f"{program} is not installed")


def run_and_keep(smm, scratch, name):
    example = start(smm, scratch, name, "--keep", "kept files").wait()
    assert (example.status, example.stderr) == (0, "")
    assert [path.name for path in scratch.iterdir()] == ["kept files"]
    for log in scratch.glob("*/*.log"):
        assert not re.search("Sanitizer|runtime error:|CRITICAL", log.read_text()), log.read_text()
    assert smm.run("check", scratch / "kept files").status == 0
    return example.stdout, scratch / "kept files"


def content(folder):
    return b"".join(path.read_bytes() for path in sorted(folder.glob("[!.]*")))


def test_the_bridge_archives_all_and_passes_on_the_vaccinations(smm, scratch):
    need("mllp_send")
    told, kept = run_and_keep(smm, scratch, "bridge")
    assert re.findall(r"MSA\|AA\|(.*)", told) == ["VISIT-1", "DOSE-1", "DOSE-2"] * 2
    assert "To the registry" in told

    segments = (kept / "messages.hl7").read_bytes().splitlines()
    assert content(kept / "hub/archive/request").split() == segments
    assert content(kept / "registry/request").split() == segments[4:]


def test_the_hub_gives_each_partner_its_own_form(smm, scratch):
    need("dovecot")
    told, kept = run_and_keep(smm, scratch, "waterways")
    assert re.search(r"BGM.*HTTP 200.*<Passage.*UNZ.*'plenty'.*To the port", told, re.DOTALL), told

    documents = re.findall(rb"<Passage.*?</Passage>", content(kept / "partners/locks/request"),
                           re.DOTALL)
    passages = [(passage.get("dangerous"), passage.find(LOCKS + "Vessel").attrib)
                for passage in map(ElementTree.fromstring, documents)]
    assert sorted(passages, key=str) == [
        ("false", {"number": "09900002", "name": "Möwe", "tonnes": "1400"}),
        ("true", {"number": "09900001", "name": "Heron's Luck", "tonnes": "970.5"}),
    ]
    assert content(kept / "partners/port/request").splitlines()[2:] == [
        b"BGM+VES+HERON-41'", b"TDT+20+++++++09900001:::Heron?'s Luck'", b"LOC+153+NLRTM'",
        b"GID+1'", b"DGS+ADN++1202'", b"MEA+WT++KGM:850000'", b"UNT+8+1'", b"UNZ+1+HERON-41'",
    ]
    [rejected] = kept.glob("hub/*/request/*.rejected.xml")
    assert b"OTTER-12" in rejected.read_bytes()


def test_the_ship_and_the_shore_end_in_step(smm, scratch):
    need("sqlite3")
    need_driver("SQLite3")
    told, kept = run_and_keep(smm, scratch, "ship")
    assert re.search("was rejected: .*more_than_a_hold_takes", told), told

    catches = [(1, "cod", 820), (2, "haddock", 640), (3, "ling", 95)]
    for site, own in ("ship", ()), ("shore", ("aurora",)):
        with contextlib.closing(Sqlite(kept / site / f"{site}.db")) as database:
            assert database.rows("catches") == [own + catch for catch in catches]
            assert database.rows("prices") == [("cod", 455), ("haddock", 295)]
    [rejected] = kept.glob("ship/*/request/*.rejected.jsonl")
    assert b"64000" in rejected.read_bytes()
    assert not any("more_than" in log.read_text() for log in kept.glob("*/*/smm.log.txt"))


def test_two_workers_share_the_children_and_one_takes_over(smm, scratch):
    need("rabbitmq-server")
    if "rabbitmq-c" in smm.run("check", CHECKOUT / "samples/cluster/origin").stdout:
        pytest.skip("built without rabbitmq-c")
    told, kept = run_and_keep(smm, scratch, "cluster")
    first, second, *after_the_kill = map(int, re.findall(r"worker-\d sent (\d+)", told))
    assert first > 0 and second > 0 and first + second == 12 and after_the_kill == [12, 0]

    ids = [b"CHILD%d-DOSE%d" % (child, dose) for dose in (1, 2) for child in range(1, 13)]
    assert re.findall(rb"MSA\|AA\|(CHILD\d+-DOSE\d)", content(kept / "origin/response")) == ids
    arrived = re.findall(rb"CHILD\d+-DOSE\d", content(kept / "registry/request"))
    assert set(arrived) == set(ids)
    assert re.findall(r"CHILD7-DOSE(\d)", told) == ["1", "2"]


def test_nothing_is_left_behind(smm, scratch):
    need("mllp_send")
    assert start(smm, scratch, "bridge").wait().status == 0
    assert list(scratch.iterdir()) == []


def test_nothing_is_left_after_a_signal(smm, scratch, tmp_path):
    need("dovecot")
    # The script calls curl once all its servers are up.
    (tmp_path / "curl").write_text("#!/bin/sh\nkill -TERM $PPID\n")
    (tmp_path / "curl").chmod(0o755)
    example = start(smm, scratch, "waterways", PATH=f"{tmp_path}:{os.environ['PATH']}").wait()
    assert (example.status, example.stderr) == (1, "")
    assert list(scratch.iterdir()) == []


def test_a_server_that_misses_the_first_signal_is_stopped(smm, scratch):
    server = "trap 'trap - TERM' TERM; kill $PPID; while :; do sleep 0.1; done"
    script = ('set -eu; here=$1 server=$2; shift 2; . "$here/../example.sh"; begin; '
              'start sh -c "$server"; wait_for ever false')
    smm.processes.append(Process(["sh", "-c", script, "run", CHECKOUT / "samples/bridge", server],
                                 {"SMM": str(smm.program), "TMPDIR": str(scratch)}, cwd=scratch))
    assert smm.processes[-1].wait().status == 1
    assert list(scratch.iterdir()) == []


def test_a_missing_program_is_named(smm, scratch):
    for program in ("dirname", "realpath"):
        (scratch / program).symlink_to(shutil.which(program))
    example = start(smm, scratch, "bridge", PATH=str(scratch)).wait()
    assert example.status == 1
    assert "mllp_send is missing" in example.stderr and "python3-hl7" in example.stderr


def test_a_folder_in_use_is_left_alone(smm, scratch):
    need("mllp_send")
    (scratch / "mine").mkdir()
    (scratch / "mine/notes").touch()
    example = start(smm, scratch, "bridge", "--keep", "mine").wait()
    assert (example.status, "is not empty" in example.stderr) == (1, True)
    assert sorted(path.name for path in scratch.rglob("*")) == ["mine", "notes"]
    assert start(smm, scratch, "bridge", "--keep").wait().status == USAGE_ERROR
