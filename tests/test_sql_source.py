"""Source: SQL and smm sync, into an inbox, from SQLite and PostgreSQL."""

import contextlib
import json
import random
import shutil
import socket
import threading
import time
from datetime import datetime, timedelta, timezone

import pytest

from harness.clock import Clock
from harness.databases import DATABASE_PASSWORD
from harness.folder import listing
from harness.process import SETUP_PROBLEM, TRY_LATER, USAGE_ERROR
from harness.table_sources import AUDIT, TableSource
from harness.waiting import DEADLINE, wait_until

OLD = "2020-01-01 00:00:00"
only_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
only_postgresql = pytest.mark.parametrize("database", ["postgresql"], indirect=True)


def ago(**span):
    return f"{datetime.now(timezone.utc) - timedelta(**span):%Y-%m-%d %H:%M:%S}"


def fill(database, first, last, at=OLD):
    database.run(f"WITH RECURSIVE n(i) AS (SELECT {first} UNION ALL SELECT i + 1 FROM n "
                 f"WHERE i < {last}) INSERT INTO t SELECT i, 'a', {at!r} FROM n")


@pytest.fixture
def new_source(smm, root, registry, database):
    def make(settings=None, at="timestamp"):
        database.script(f"CREATE TABLE t (id integer PRIMARY KEY, v text, at {at});"
                        "CREATE INDEX t_at ON t (at)")
        return TableSource(smm, root / "out", registry, database, settings)
    return make


def test_values_arrive_intact_and_unchanged_rows_are_not_sent_again(new_source, database):
    source = new_source({"Source Table": "w", "Sending Site": "aurora"})
    database.run(f"CREATE TABLE w (a text, b bigint, c text, d {database.blob}, at timestamp, "
                 "PRIMARY KEY (a, b))")
    database.run("INSERT INTO w VALUES (?, ?, '', ?, NULL)", "Zoë, 100% \"'?", 2**63 - 1, b"\0\xff")
    [row] = source.sync()
    assert row == {"table": "w", "op": "upsert", "version": row["version"], "site": "aurora",
                   "key": {"a": "Zoë, 100% \"'?", "b": 2**63 - 1},
                   "columns": {"c": "", "d": {"base64": "AP8="}, "at": None}}
    assert source.sync() == []
    for value in [None, ""]:
        database.run("UPDATE w SET c = ?", value)
        [later] = source.sync()
        assert later["columns"]["c"] == value and later["version"] > row["version"]


@only_postgresql
def test_text_that_looks_like_the_syntax_of_a_row(new_source, database, seed=3):
    source, dice = new_source(), random.Random(seed)
    texts = [None, *("".join(dice.choices('"\\,() \né', k=n % 6)) for n in range(200))]
    for id, text in enumerate(texts):
        database.run("INSERT INTO t VALUES (?, ?, NULL)", id, text)
    assert [row["columns"] for row in source.sync()] == [{"v": text, "at": None} for text in texts]


@only_postgresql
def test_the_drivers_log_gets_no_query_value_or_password(new_source, database, scratch):
    (scratch / "odbcinst.ini").write_text(
        f"[PostgreSQL Unicode]\nDriver=psqlodbcw.so\nCommLog=1\nLogdir={scratch}\n")
    source = new_source()
    database.run("INSERT INTO t VALUES (1, 'Secretson', NULL)")
    assert source.changes(environment={"ODBCSYSINI": str(scratch)}) == [1]
    logged = "".join(path.read_text() for path in scratch.glob("psqlodbc_*.log"))
    assert not any(word in logged for word in ["SELECT", "Secretson", DATABASE_PASSWORD])


@only_postgresql
@pytest.mark.parametrize("more, asks_for_tls", [("", True), (";SSLmode=disable", False)])
def test_a_server_on_another_machine_needs_tls(new_source, more, asks_for_tls):
    def refuse_tls():
        with server.accept()[0] as client:
            greetings.append(client.recv(8))
            client.sendall(b"N")

    greetings = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(DEADLINE)
        source = new_source({"Source Database": (
            "Driver=PostgreSQL Unicode;Server=db.example;pqopt={hostaddr=127.0.0.1};"
            f"Port={server.getsockname()[1]};Database=shore;Uid=smm;Pwd=s3cret{more}")})
        listener = threading.Thread(target=refuse_tls)
        listener.start()
        source.sync(status=SETUP_PROBLEM if asks_for_tls else TRY_LATER)
        listener.join()
    assert (greetings == [bytes.fromhex("0000000804d2162f")]) == asks_for_tls
    assert ("offers no TLS" in source.log) == asks_for_tls


@pytest.mark.parametrize("database, at", [("sqlite", "timestamp"), ("postgresql", "timestamp"),
                                          ("postgresql", "timestamptz")], indirect=["database"])
def test_overlap_catches_late_rows_and_old_ones_are_not_read(new_source, database, at):
    source = new_source(at=at)
    fill(database, 1, 1500)
    database.run("INSERT INTO t VALUES (2000, 'a', '2999-01-01'), (2001, 'a', ?)", ago())
    assert source.changes() == [*range(1, 1501), 2000, 2001]

    # Only a run that read this row could notice.
    database.run("UPDATE t SET v = 'unstamped' WHERE id = 5")
    database.run("INSERT INTO t VALUES (2002, 'late', ?), (2003, 'a', NULL)", ago(hours=2.9))
    database.run("UPDATE t SET v = 'b', at = ? WHERE id = 7", ago())
    assert sorted(source.changes()) == [7, 2002, 2003]
    assert source.changes() == []


@only_sqlite
@pytest.mark.parametrize("stamp", [
    lambda hours: int(datetime.now().timestamp() - hours * 3600),
    lambda hours: int(1000 * (datetime.now().timestamp() - hours * 3600)),
    lambda hours: ago(hours=hours).replace(" ", "T") + "Z",
    lambda hours: ago(hours=hours)[:10],
    lambda hours: int(1000 - hours),
], ids=["seconds", "milliseconds", "iso", "date", "counter"])
def test_other_kinds_of_changed_column(new_source, database, stamp):
    source = new_source()
    fill(database, 1, 300, stamp(100))
    fill(database, 301, 600, stamp(0))
    assert len(source.changes()) == 600
    fill(database, 601, 601, stamp(2))
    assert source.changes() == [601]
    assert source.changes() == []


@only_sqlite
def test_a_clock_that_is_set_back_by_more_than_the_overlap(new_source, database, scratch):
    clock, source = Clock(scratch), new_source()
    fill(database, 1, 300, ago(hours=4))
    first = source.sync(environment=clock.environment)
    clock.set(-24 * 3600)
    fill(database, 301, 301, ago(hours=24))
    later = source.sync(environment=clock.environment)
    assert 301 in [row["key"]["id"] for row in later]
    assert later[0]["version"] > first[-1]["version"]


@only_sqlite
def test_bookmarks_stay_small(new_source, database):
    source = new_source({"Overlap": "0"})
    fill(database, 1, 3000, ago(seconds=-2))
    source.sync()
    with contextlib.closing(type(database)(source / ".smm/tray")) as tray:
        def stored():
            return source.changes() == [] and tray.run("SELECT sum(length(value)) FROM bookmarks")
        wait_until(lambda: stored() < [(1000,)])


@pytest.mark.parametrize("how", [{}, AUDIT], ids=["changed", "audit"])
def test_read_delay_holds_fresh_changes_back(new_source, database, how):
    source = new_source({"Read Delay": "1h"} | how)
    if how:
        source.install_audit()
    fill(database, 1, 1)
    source.sync()
    fill(database, 2, 2, ago())
    assert 2 not in source.changes()
    source.configure({"Read Delay": None})
    assert 2 in source.changes()


def test_an_audit_table_sees_deletes_new_keys_and_rows_that_leave_the_filter(new_source, database):
    source = new_source(AUDIT | {"Filter": "v <> 'secret'", "Columns": "v"})
    source.install_audit().install_audit()
    fill(database, 1, 4)
    database.run("INSERT INTO t VALUES (9, 'secret', NULL)")
    assert source.changes() == [1, 2, 3, 4]
    database.script("DELETE FROM t WHERE id IN (1, 9); UPDATE t SET id = 5 WHERE id = 2;"
                    "UPDATE t SET v = 'secret' WHERE id = 3; UPDATE t SET v = 'b' WHERE id = 4;"
                    "UPDATE t SET v = 'c' WHERE id = 4")
    assert source.changes() == [5, 4, -1, -2, -3]
    assert database.run("SELECT count(*) FROM smm_audit WHERE consumed_at IS NULL") == [(0,)]
    assert source.changes() == []
    assert sorted(source.changes("--since", ago(days=1))) == [4, 5]


@pytest.mark.parametrize("database, settings", [
    ("sqlite", {"Source Table": "T"}), ("postgresql", {"Key": "v"})], indirect=["database"])
def test_triggers_that_log_another_name_or_key_are_refused(new_source, settings):
    source = new_source(AUDIT).install_audit()
    source.configure(settings)
    source.sync(status=SETUP_PROBLEM)
    assert "--install-audit" in source.log


@only_postgresql
def test_a_transaction_that_commits_out_of_order_and_a_truncate(new_source, database):
    source = new_source(AUDIT).install_audit()
    source.sync()
    with contextlib.closing(database.connect()) as slow:
        slow.cursor().execute("BEGIN; INSERT INTO t VALUES (1, 'slow')")
        fill(database, 2, 2)
        assert source.changes() == [2]
        slow.cursor().execute("COMMIT")
    assert source.changes() == [1]
    database.run("TRUNCATE t")
    assert sorted(source.changes()) == [-2, -1]


@only_sqlite
def test_audit_rows_wait_until_they_can_be_stored(new_source, database):
    source = new_source(AUDIT).install_audit()
    source.sync()
    fill(database, 1, 1)
    with contextlib.closing(type(database)(source / ".smm/tray")) as tray:
        tray.run("CREATE UNIQUE INDEX jam ON receipts (lasting)")
        tray.run("INSERT INTO receipts VALUES (1, 1, 'jam', NULL, NULL, 0, NULL, 0)")
        assert source.sync(status=TRY_LATER) == []
        assert database.run("SELECT consumed_at FROM smm_audit") == [(None,)]
        tray.run("DROP INDEX jam")
    assert source.changes() == [1]


@pytest.mark.parametrize("how", [{}, AUDIT], ids=["changed", "audit"])
def test_a_change_to_a_child_sends_its_parent(new_source, database, how):
    source = new_source(how | {"Columns": "v", "Source Tables": listing(
        "Child Table: lines", "Parent Key: t_id", "Columns: item",
        *([] if how else ["Changed Column: at"]))})
    database.run("CREATE TABLE lines (id integer PRIMARY KEY, t_id integer, item text, "
                 "at timestamp)")
    if how:
        source.install_audit()
    fill(database, 1, 300)
    database.run("INSERT INTO lines VALUES (2, 7, 'tar', ?), (1, 7, 'rope', ?)", OLD, OLD)
    assert [len(row["children"][0]["rows"]) for row in source.sync()] == [0] * 6 + [2] + [0] * 293
    database.run("UPDATE lines SET item = 'oakum', at = ? WHERE id = 2", ago())
    [row] = source.sync()
    assert (row["key"], row["children"]) == ({"id": 7}, [{
        "table": "lines", "by": ["t_id"],
        "rows": [{"id": 1, "item": "rope"}, {"id": 2, "item": "oakum"}]}])
    assert source.sync() == []


@pytest.mark.parametrize("database, wide", [("sqlite", "lines SET item"),
                                            ("postgresql", "t SET v")], indirect=["database"])
def test_large_rows_go_in_several_batches(new_source, database, wide):
    source = new_source({"Source Tables": listing("Child Table: lines", "Parent Key: t_id")})
    database.run("CREATE TABLE lines (t_id integer, item text)")
    fill(database, 1, 5)
    database.run("INSERT INTO lines SELECT id, 'a' FROM t")
    for letter in "xy":
        before = len(source.names("backup"))
        database.run(f"UPDATE {wide} = ?", letter * 300_000)
        rows = source.sync()
        assert sorted(row["key"]["id"] for row in rows) == [1, 2, 3, 4, 5]
        assert all(letter * 300_000 in json.dumps(row) for row in rows)
        assert len(source.names("backup")) > before + 1


@only_sqlite
def test_a_group_sends_parents_first_and_deletes_them_last(new_source, database):
    source = new_source(AUDIT | {"Source Table": None, "Source Tables": listing(
        "Source Table: t", "source table : kid", "Key: n")})
    database.run("CREATE TABLE kid (n integer, t_id integer)")
    source.install_audit()
    fill(database, 1, 1)
    database.run("INSERT INTO kid VALUES (10, 1)")
    assert source.changes() == [1, 10]
    database.script("INSERT INTO kid VALUES (20, 2); INSERT INTO t VALUES (2, 'a', NULL);"
                    "DELETE FROM t WHERE id = 1; DELETE FROM kid WHERE n = 10")
    assert source.changes() == [2, 20, -10, -1]


@only_sqlite
def test_only_changed_columns(new_source, database):
    source = new_source(AUDIT | {"Only Changed Columns": "yes"}).install_audit()
    fill(database, 1, 2)
    assert [len(row["columns"]) for row in source.sync()] == [2, 2]
    database.run("UPDATE t SET v = CASE id WHEN 1 THEN 'b' ELSE v END")
    assert [(row["op"], row["key"], row["columns"]) for row in source.sync()] == [
        ("update", {"id": 1}, {"v": "b"})]
    assert [len(row["columns"]) for row in source.sync("--full")] == [2, 2]


def test_a_changed_filter_is_reported_and_full_brings_the_target_in_line(smm, new_source, database):
    source = new_source()
    fill(database, 1, 4)
    source.sync()
    source.configure({"Filter": "id < 4 -- not the last"})
    advice = f"smm sync --full '{source.path}'"
    checked = smm.run("check", source)
    assert checked.status == 0 and advice in checked.stdout
    assert source.changes() == []
    assert advice in source.last.stderr
    assert source.log.count("smm sync --full") == 1
    assert source.changes("--full") == [1, 2, 3, -4]
    source.configure({"Filter": "id IN (2, 3)"})
    assert source.changes("--full") == [2, 3, -1]
    assert source.changes() == [] and source.last.stderr == ""
    assert advice not in smm.run("check", source).stdout


def test_since_reset_and_a_lost_tray(new_source, database):
    source = new_source()
    fill(database, 1, 2)
    fill(database, 3, 3, "2021-06-01 00:00:00")
    assert source.changes("--since", "2021-06-01") == [3]
    assert source.changes() == []
    assert source.changes("--since", "2020-01-01 00:00") == [1, 2, 3]
    assert source.sync("--reset") == []
    again = source.sync()
    shutil.rmtree(source / ".smm")
    versions = [row["version"] for row in again + source.sync()]
    assert len(versions) == 6 and versions == sorted(set(versions))


def test_a_copy_obeys_push_back_and_goes_on_after_a_kill(smm, new_source, database):
    source = new_source({"Max Waiting": 2, "Schedule": "daily 05:00"})
    fill(database, 1, 14)
    daemon = smm.daemon(source)
    wait_until(lambda: len(source.names("request")) >= 2)
    daemon.kill()
    rows = source.take()
    assert len(rows) < 14
    smm.daemon(source)
    wait_until(lambda: rows.extend(source.take()) or len(rows) >= 14)
    assert [row["key"]["id"] for row in rows] == list(range(1, 15))


@only_sqlite
def test_sync_tells_a_daemon_and_status_has_the_figures(smm, new_source, database):
    source = new_source({"Schedule": "every 3h"})
    fill(database, 1, 2)

    def figures_at_rest():
        table = smm.facts(source)["readings"].get("table", {}).get("t", {})
        due = table.get("next_transfer")
        rests = due and datetime.fromisoformat(due).timestamp() > time.time() + 2 * 3600
        return rests and table["backlog_seconds"] == 0 and table

    smm.daemon(source)
    table = wait_until(figures_at_rest)
    assert (table["rows"], table["batches"], table["failed_rows"]) == (2, 1, 0)
    assert table["last_transfer"] and len(wait_until(source.take)) == 2
    fill(database, 3, 3)
    assert smm.run("sync", source).status == 0
    assert [row["key"] for row in wait_until(source.take)] == [{"id": 3}]


@only_sqlite
@pytest.mark.parametrize("settings, sql, advice", [
    ({"Source Table": "none"}, "", "has no table none"),
    ({"Columns": "v, w"}, "", "t has no column w; add it, or mend Columns"),
    ({"Filter": "w = 1"}, "", "reading t: a column is missing"),
    (AUDIT, "", "smm_audit is missing; run what 'smm sync --install-audit' prints"),
    (AUDIT, "CREATE TABLE smm_audit (id)", "t has no trigger"),
])
def test_what_the_database_lacks_is_a_set_up_problem(smm, new_source, database, settings, sql,
                                                     advice):
    source = new_source(settings)
    database.script(sql)
    source.sync(status=SETUP_PROBLEM)
    assert advice in source.log
    checked = smm.run("check", "--connect", source)
    assert checked.status != 0 and advice in " ".join(checked.stdout.split())


@only_sqlite
@pytest.mark.parametrize("value, advice", [("'a'", "two rows have the same Key"),
                                           ("NULL", "a row has NULL in its Key")])
def test_a_key_that_does_not_tell_rows_apart(new_source, database, value, advice):
    source = new_source({"Key": "v"})
    database.run(f"INSERT INTO t VALUES (1, 'a', NULL), (2, {value}, NULL)")
    source.sync(status=SETUP_PROBLEM)
    assert advice in source.log


@only_sqlite
@pytest.mark.parametrize("settings, advice", [
    ({"Changed Column": None}, "needs a way to find its changes"),
    ({"Audit Table": "log"}, "both Changed Column and Audit Table"),
    ({"Source Table": None}, "Source Table: orders"),
    ({"Source Database": None}, "Source Database: "),
    ({"Format": "XML"}, "rows travel as JSONL"),
    ({"Filter": "1; DROP TABLE t"}, "Filter may not hold ;"),
    ({"Filter": "1) OR (1"}, "without its partner"),
    ({"Source Tables": listing("orders")}, "+ KEY: value"),
    ({"Source Tables": listing("Source Table: T")}, "named twice"),
    ({"Source Tables": listing("Parent Key: id")}, "is for a child"),
    ({"Source": "MAIL"}, "Source Table has no effect"),
])
def test_check_says_what_makes_no_sense(smm, new_source, settings, advice):
    checked = smm.run("check", new_source(settings))
    assert checked.status == SETUP_PROBLEM and advice in " ".join(checked.stdout.split())


@only_sqlite
def test_mistakes_in_the_command(smm, new_source, folder):
    source = new_source()
    for options in [["--since", "31/01/2027"], ["--since", "2027-02-31"], ["--full", "--reset"]]:
        source.sync(*options, status=USAGE_ERROR)
    source.sync("--install-audit", status=SETUP_PROBLEM)
    assert "no Source" in smm.run("sync", folder).stderr
