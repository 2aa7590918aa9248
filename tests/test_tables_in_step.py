"""Source: SQL to Type: SQL, directly and over the link."""

import contextlib
import json
import random
import threading

import pytest

from harness.folder import Folder, listing
from harness.process import REJECTED_OR_HELD, SETUP_PROBLEM
from harness.senders import NO_DESTINATION
from harness.sites import LOGIN, Sites
from harness.table_sources import AUDIT, TableSource
from harness.waiting import wait_until

ORDERS = "CREATE TABLE t (id integer PRIMARY KEY, v text, at timestamp)"
LINES = "CREATE TABLE lines (t_id integer, n integer, item text, PRIMARY KEY (t_id, n))"
NESTING = {"Source Tables": listing("Child Table: lines", "Parent Key: t_id")}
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
    assert len(wait_until(lambda: rejected_files(sites.sender))) == 1
    there.run("ALTER TABLE t DROP CONSTRAINT fussy")
    wait_until(lambda: there.rows("t") == here.rows("t"))


@either_way
def test_two_way_sync_by_changed_column_does_not_echo(smm, root, registry, new_database, kinds):
    ends = [new_database(kind) for kind in kinds]
    sources = []
    for here, there in [ends, ends[::-1]]:
        here.run(ORDERS)
        sources.append(TableSource(smm, root / here.kind, registry, here, target_keys(there)))

    def sent_by_two_rounds():
        for source in sources * 2:
            source.sync()
        assert ends[0].rows("t") == ends[1].rows("t")
        return [len(source.history) for source in sources]

    ends[0].run("INSERT INTO t VALUES (1, 'a', NULL), (2, 'a', NULL)")
    assert sent_by_two_rounds() == [2, 0]
    ends[1].run("UPDATE t SET v = 'b' WHERE id = 1")
    assert sent_by_two_rounds() == [2, 1]


class Office:
    """A site whose rows are carried by hand, so that a test decides which of them cross."""

    def __init__(self, smm, path, registry, database, peer="them", settings=None):
        self.smm, self.database = smm, database
        database.script(f"{ORDERS}; {LINES}")
        self.source = TableSource(smm, path / "out", registry, database,
                                  AUDIT | {"Peer": peer} | (settings or {})).install_audit()
        self.target = Folder(path / "in", registry, NO_DESTINATION | target_keys(database) | {
            "Peer": "them", "Table": "t, lines"})

    def write(self, value, id=1):
        self.database.run("INSERT INTO t VALUES (?, ?, NULL) "
                          "ON CONFLICT (id) DO UPDATE SET v = excluded.v", id, value)
        return self.source.sync()

    def receive(self, rows, status=0):
        """Gives what the source sends then."""
        if rows:
            self.target.drop("a.jsonl", *[json.dumps(row).encode() + b"\n" for row in rows])
        assert self.smm.once(self.target).status == 0
        return self.source.sync(status=status)


@pytest.fixture
def new_office(smm, root, registry, new_database):
    return lambda name, **how: Office(smm, root / name, registry, new_database("sqlite"), **how)


@pytest.mark.parametrize("connected", ["", "a", "ab"])
def test_changes_that_cross_end_as_the_later_whenever_targets_connect(new_office, connected):
    a, b = new_office("a"), new_office("b")
    for name in connected:
        {"a": a, "b": b}[name].receive([])
    to_b, to_a = a.write("earlier") + a.write("alone", 2), b.write("later")
    a.database.run("UPDATE t SET v = 'unread' WHERE id = 2")
    to_a += b.receive(to_b)
    for _ in range(2):
        to_a = b.receive(a.receive(to_a))
    assert to_a == []
    assert a.database.rows("t") == b.database.rows("t") == [(1, "later", None), (2, "unread", None)]


def test_a_site_that_nests_other_children_does_not_outrun_the_origin(new_office):
    a = new_office("a")
    b = new_office("b", peer="third", settings=NESTING | {"Relay": "yes"})
    b.database.run("INSERT INTO lines VALUES (1, 1, 'rope')")
    first, second = a.write("first"), a.write("second")
    assert [b.receive(rows)[0]["columns"]["v"] for rows in (first, second)] == ["first", "second"]


@pytest.mark.parametrize("peer", [None, "another name"])
def test_a_row_never_goes_back_unrecognised(new_office, peer):
    a, b = new_office("a"), new_office("b", peer=peer)
    first = a.write("first")
    a.database.run("UPDATE t SET v = 'unread'")
    assert b.receive(first, SETUP_PROBLEM) == [] and '"Relay: no"' in b.source.log
    b.source.configure({"Relay": "no"})
    assert b.receive(a.receive(b.write("own", 2))) == []
    assert a.database.rows("t") == b.database.rows("t") == [(1, "unread", None), (2, "own", None)]


def test_sites_that_nest_other_children_are_refused_until_they_agree(new_office):
    a, b = new_office("a"), new_office("b", settings=NESTING)
    b.database.run("INSERT INTO lines VALUES (1, 1, 'rope')")
    a.receive([])
    assert b.receive(a.write("first"), SETUP_PROBLEM) == [] and "same Child Tables" in b.source.log
    assert b.source.sync("--full")[0]["children"][0]["rows"] == [{"n": 1, "item": "rope"}]
    a.source.configure(NESTING)
    a.source.install_audit()
    assert a.receive(b.receive(a.write("second"))) == []
    assert a.database.rows("t") == b.database.rows("t") == [(1, "second", None)]
    assert a.database.rows("lines") == b.database.rows("lines")


def test_as_many_child_tables_but_other_ones_are_refused_too(new_office):
    a, b = new_office("a"), new_office("b", settings=NESTING)
    for office in a, b:
        office.database.run(LINES.replace("lines", "notes"))
    b.source.configure({"Source Tables": listing("Child Table: notes", "Parent Key: t_id")})
    a.source.configure(NESTING)
    for office in a, b:
        office.source.install_audit()
    b.database.run("INSERT INTO notes VALUES (1, 1, 'wet')")
    a.receive([])
    assert b.receive(a.write("first"), SETUP_PROBLEM) == [] and "same Child Tables" in b.source.log


def test_a_chain_passes_rows_on_and_sends_none_back(smm, root, registry, new_database):
    a, b, c = ends = [new_database(kind) for kind in ("sqlite", "postgresql", "sqlite")]
    for end in ends:
        end.run(ORDERS)
    hops = [TableSource(smm, root / f"hop{i}", registry, here,
                        target_keys(there) | {"Audit Table": f"audit{i}", "Changed Column": None,
                                              "Relay": "yes"})
            .install_audit() for i, (here, there) in enumerate([(a, b), (b, c), (c, b), (b, a)])]

    def sent_by_a_round():
        for hop in hops:
            hop.sync()
        assert a.rows("t") == b.rows("t") == c.rows("t")
        return [len(hop.history) for hop in hops]

    a.run("INSERT INTO t VALUES (1, 'a', NULL), (2, 'a', NULL)")
    assert sent_by_a_round() == [2, 2, 0, 0]
    a.run("DELETE FROM t WHERE id = 1")
    c.run("UPDATE t SET v = 'c' WHERE id = 2")
    assert sent_by_a_round() == [3, 3, 1, 1]
    a.run("INSERT INTO t VALUES (3, 'a', NULL)")
    assert sent_by_a_round() == [4, 4, 1, 1]
    hops[1].configure({"Filter": "id < 3"})
    hops[1].sync("--full")
    assert c.rows("t") == [(2, "c", None)]


def test_a_link_knows_its_peer(link, smm, registry, new_database):
    ship, shore = new_database("sqlite"), new_database("sqlite")
    for database in ship, shore:
        database.run(ORDERS)
    sites = link(ship, shore)
    up, down = sites.sender.settings, sites.receiver.settings
    back = TableSource(smm, sites.receiver.path.with_name("back"), registry, shore, QUICK | {
        key: down[key] for key in ["Listen", "Server Certificate", "Server Key", *LOGIN]} | {
        "Type": "SMM"})
    Folder(sites.sender.path.with_name("back"), registry, NO_DESTINATION | LOGIN | target_keys(ship)
           | {"Source": "SMM", "Source URL": up["URL"], "CA File": "ca.pem",
              "Retry Schedule": "100ms"})
    for id, database in enumerate([shore, ship, shore, ship]):
        database.run("INSERT INTO t VALUES (?, 'a', NULL)", id)
        wait_until(lambda: ship.rows("t") == shore.rows("t"))
    wait_until(lambda: 't "id":3' in str(sites.sender.history) and 't "id":2' in str(back.history))
    assert (len(sites.sender.history), len(back.history)) == (2, 2)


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
    sites = link(here, there, NESTING | {
        "Only Changed Columns": kinds[0] == "sqlite" and "yes" or "no"}, tables="t, lines")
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
