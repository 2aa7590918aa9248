"""Source: SQL to Type: SQL, directly and over the link."""

import contextlib
import random
import threading

import pytest

from harness.process import REJECTED_OR_HELD
from harness.sites import Sites
from harness.table_sources import AUDIT, TableSource, listing
from harness.waiting import wait_until

ORDERS = "CREATE TABLE t (id integer PRIMARY KEY, v text, at timestamp)"
LINES = "CREATE TABLE lines (t_id integer, n integer, item text, PRIMARY KEY (t_id, n))"
QUICK = {"Schedule": "every 100ms"}
either_way = pytest.mark.parametrize("kinds", [("sqlite", "postgresql"), ("postgresql", "sqlite")],
                                     ids="-".join)


def target_keys(database):
    return {"Type": "SQL", "Database": database.connection, "Table": "t"}


@pytest.fixture
def link(smm, scratch, registry):
    """Gives the two sites, with a table of one database sent to that of the other."""
    with contextlib.ExitStack() as stack:
        def make(here, there, settings=None, tables="t"):
            sites = Sites(smm, scratch, registry, inbox=True)
            stack.callback(sites.line.close)
            sites.sender.configure({"Source": "SQL", "Source Database": here.connection,
                                    "Source Table": "t"} | QUICK | AUDIT | (settings or {}))
            sites.receiver.configure(target_keys(there) | {"Table": tables})
            here.script(smm.run("sync", "--install-audit", sites.sender).stdout)
            return sites.start()
        yield make


def rejected_files(folder):
    return [name for name in folder.names("request") if name.endswith(".rejected.jsonl")]


def test_a_rejected_row_is_read_again_on_each_run(smm, root, registry, new_database):
    here, there = new_database("sqlite"), new_database("sqlite")
    here.run(ORDERS)
    there.run(ORDERS.replace("v text", "v text CHECK (v <> 'bad')"))
    source = TableSource(smm, root / "out", registry, here, target_keys(there))
    # So many old rows that a scan reads none of them.
    here.run("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300) "
             "INSERT INTO t SELECT i, iif(i IN (2, 9), 'bad', 'a'), '2020-01-01 00:00:00' FROM n")
    source.sync(status=REJECTED_OR_HELD)
    source.sync(status=REJECTED_OR_HELD)
    assert [(line["ordering_key"], line["verdict"]) for line in source.history[300:]] == [
        ('t "id":2', "rejected"), ('t "id":9', "rejected")]
    assert len(rejected_files(source)) == 1

    here.script("UPDATE t SET v = 'good' WHERE id = 2; DELETE FROM t WHERE id = 9")
    source.sync()
    source.sync()
    assert there.rows("t") == here.rows("t") and len(source.history) == 303


def test_a_rejection_comes_home_over_the_link_and_is_retried(link, new_database):
    here, there = new_database("sqlite"), new_database("postgresql")
    here.run(ORDERS)
    there.run(ORDERS.replace("v text", "v text CONSTRAINT fussy CHECK (v <> 'bad')"))
    sites = link(here, there)
    here.run("INSERT INTO t VALUES (1, 'bad', NULL), (2, 'good', NULL)")
    wait_until(lambda: [line["verdict"] for line in sites.sender.history].count("rejected") > 2)
    assert len(rejected_files(sites.sender)) == 1
    there.run("ALTER TABLE t DROP CONSTRAINT fussy")
    wait_until(lambda: there.rows("t") == here.rows("t"))


@either_way
@pytest.mark.parametrize("how", [{}, AUDIT], ids=["changed", "audit"])
def test_two_way_sync_does_not_echo(smm, root, registry, new_database, kinds, how):
    ends = [new_database(kind) for kind in kinds]
    sources = []
    for here, there in [ends, ends[::-1]]:
        here.run(ORDERS)
        sources.append(TableSource(smm, root / here.kind, registry, here, target_keys(there) | how))
        if how:
            sources[-1].install_audit()

    def sent_by_two_rounds():
        for source in sources * 2:
            source.sync()
        assert ends[0].rows("t") == ends[1].rows("t")
        return [len(source.history) for source in sources]

    ends[0].run("INSERT INTO t VALUES (1, 'a', NULL), (2, 'a', NULL)")
    assert sent_by_two_rounds() == [2, 0]
    ends[1].run("UPDATE t SET v = 'b' WHERE id = 1")
    if how:
        ends[1].run("DELETE FROM t WHERE id = 2")
    assert sent_by_two_rounds() == [2, 2 if how else 1]


def write_at_random(database, seed, stop, commits):
    dice = random.Random(seed)
    with contextlib.closing(database.connect()) as client:
        cursor = client.cursor()
        while not stop.wait(0.01):
            # Rows are locked in order, so no two writers wait for each other.
            keys = sorted(dice.sample(range(40), 3))
            cursor.execute("BEGIN IMMEDIATE" if database.kind == "sqlite" else "BEGIN")
            for key in keys:
                word = dice.choice(["NULL", "''", f"'é{dice.random()}'"])
                cursor.execute(f"INSERT INTO t VALUES ({key}, {word}, NULL) "
                               "ON CONFLICT (id) DO UPDATE SET v = excluded.v")
                for sql in dice.choice([
                    [f"INSERT INTO lines VALUES ({key}, {dice.randrange(3)}, {word}) "
                     "ON CONFLICT (t_id, n) DO UPDATE SET item = excluded.item"],
                    [f"DELETE FROM lines WHERE t_id = {key} AND n = {dice.randrange(3)}"],
                    [f"DELETE FROM lines WHERE t_id = {key}", f"DELETE FROM t WHERE id = {key}"],
                ]):
                    cursor.execute(sql)
            stop.wait(dice.random() * 0.02)
            cursor.execute(dice.choice(["COMMIT"] * 9 + ["ROLLBACK"]))
            commits.append(seed)


@either_way
def test_tables_end_equal_through_cuts_and_kills(link, new_database, kinds, seed=8):
    here, there = map(new_database, kinds)
    for database in here, there:
        database.script(f"{ORDERS}; {LINES}")
    sites = link(here, there, {"Source Tables": listing("Child Table: lines", "Parent Key: t_id"),
                               "Only Changed Columns": kinds[0] == "sqlite" and "yes" or "no"},
                 tables="t, lines")
    dice, stop, commits = random.Random(seed), threading.Event(), []
    writers = [threading.Thread(target=write_at_random, args=(here, seed + i, stop, commits))
               for i in range(3)]
    for writer in writers:
        writer.start()
    try:
        for victim in dice.sample([None, sites.sender, sites.receiver] * 3, 9):
            goal = len(commits) + dice.randrange(5, 30), sites.line.bytes
            wait_until(lambda: len(commits) > goal[0] and sites.line.bytes > goal[1])
            if victim:
                victim.process.kill()
                victim.start()
            else:
                sites.line.cut()
        assert all(writer.is_alive() for writer in writers)
    finally:
        stop.set()
        for writer in writers:
            writer.join()
    assert here.rows("lines")
    wait_until(lambda: all(there.rows(table) == here.rows(table) for table in ["t", "lines"]))
