"""Type: SQL, against SQLite and PostgreSQL."""

import base64
import contextlib
import datetime
import decimal
import json
import math
import random
import socket
import struct

import pytest

from harness.databases import DATABASE_PASSWORD
from harness.folder import Folder
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM, TRY_LATER
from harness.waiting import wait_until

ITEMS = "CREATE TABLE items (id integer PRIMARY KEY, name text CHECK (name <> 'Secretson'), n int)"
ORDERS = """CREATE TABLE orders (id integer PRIMARY KEY, note text);
    CREATE TABLE lines (order_id integer REFERENCES orders, n integer CHECK (n > 0), item text)"""


def line(value):
    return json.dumps(value).encode() + b"\n"


def change(id, version=1, op="upsert", table="items", site="aurora", children=None, **columns):
    return line({"table": table, "op": op, "version": version, "site": site, "key": {"id": id},
                 "columns": columns, "children": children})


def order(id, version, *numbers, op="upsert"):
    rows = [{"n": n, "item": f"item {n}"} for n in numbers]
    return change(id, version, op, "orders", note=f"v{version}",
                  children=[{"table": "lines", "by": ["order_id"], "rows": rows}])


class Target(Folder):
    def send(self, smm, *lines):
        """Gives the exit status."""
        for path in self.request.glob("*.rejected*"):
            path.unlink()
        self.drop("a.jsonl", *lines)
        return smm.once(self).status

    @property
    def refused(self):
        return b"".join(path.read_bytes() for path in self.request.glob("*.rejected.jsonl"))

    @property
    def reasons(self):
        return "".join(path.read_text() for path in self.request.glob("*.reason"))


@pytest.fixture
def new_target(root, registry):
    def make(database, schema=ITEMS, settings=None):
        database.script(schema)
        unused = dict.fromkeys(["URL", "User Id", "Password", "Facility Id", "CA File"])
        return Target(root / "target", registry, unused | {
            "Type": "SQL", "Database": database.connection, "Table": "items"} | (settings or {}))
    return make


@pytest.mark.smoke
def test_changes_apply_in_order(smm, database, new_target):
    target = new_target(database)
    database.run("INSERT INTO items VALUES (450, 'was here', 7)")
    target.configure({"Batch Size": "200"})
    assert target.send(smm, *[change(i, name=f"row {i}") for i in range(500)],
                       change(1, 2, name="second"), change(1, 3, name="third"),
                       change(2, 2, "delete"), change(3, 2, "delete"), change(3, 3, n=1),
                       change(4, 2, "update", n=4), change(999, 2, "delete")) == ALL_ACCEPTED
    rows = database.rows("items")
    assert rows[:4] == [(0, "row 0", None), (1, "third", None), (3, None, 1), (4, "row 4", 4)]
    assert len(rows) == 499 and (450, "row 450", 7) in rows


def test_an_old_version_neither_overwrites_nor_revives(smm, database, new_target):
    target = new_target(database)
    keys = [5, 15, 105, 1005]
    assert target.send(smm, *[change(id, 10 + id, name="new") for id in keys],
                       change(6, 9, "delete")) == ALL_ACCEPTED
    assert target.send(smm, *[change(id, 9 + id, name="old") for id in keys],
                       change(5, 14, "delete"), change(6, 8, name="old"),
                       change(6, 7, "update", name="old"), change(205, 1, name="new")
                       ) == ALL_ACCEPTED
    assert database.rows("items") == [(id, "new", None) for id in sorted([*keys, 205])]


def test_refused_rows_are_rejected_alone_and_can_be_resent(smm, database, new_target):
    target = new_target(database)
    bad = {0, 77, 199, *range(100, 130)}
    rows = [change(i, name="Secretson" if i in bad else "fine") for i in range(200)]
    assert target.send(smm, *rows) == REJECTED_OR_HELD
    assert [row[0] for row in database.rows("items")] == sorted(set(range(200)) - bad)
    assert target.refused == b"".join(rows[i] for i in sorted(bad))
    assert target.reasons.lower().count("check constraint") == len(bad)
    assert "Secretson" not in target.log

    mended = target.refused.replace(b"Secretson", b"mended")
    assert target.send(smm, change(77, 2, name="newer"), mended) == ALL_ACCEPTED
    names = {id: name for id, name, _ in database.rows("items")}
    assert (len(names), names[0], names[77]) == (200, "mended", "newer")


def test_a_deferred_constraint_rejects_only_its_row(smm, database, new_target):
    target = new_target(database, """CREATE TABLE items (id integer PRIMARY KEY,
        boss integer REFERENCES items DEFERRABLE INITIALLY DEFERRED)""")
    rows = [change(1, boss=4), change(2, boss=99), change(3, boss=None), change(4, boss=3)]
    assert target.send(smm, *rows) == REJECTED_OR_HELD
    assert database.rows("items") == [(1, 4), (3, None), (4, 3)]
    assert target.refused == rows[1] and "foreign key" in target.reasons.lower()


@pytest.mark.parametrize("cycle, orphans", [([1, 3], [2, 4, 5]), ([1, 3, 4], [2]),
                                            ([8, 9], [*range(8), *range(10, 20)])])
def test_rows_that_need_each_other_are_taken_beside_bad_ones(smm, database, new_target, cycle,
                                                             orphans):
    target = new_target(database, """CREATE TABLE items (id integer PRIMARY KEY,
        boss integer REFERENCES items DEFERRABLE INITIALLY DEFERRED)""")
    good = dict(zip(cycle, cycle[1:] + cycle))
    rows = [change(id, boss=good.get(id, 99)) for id in sorted(cycle + orphans)]
    assert target.send(smm, *rows) == REJECTED_OR_HELD
    assert database.rows("items") == list(good.items())


def test_children_are_replaced_with_their_parent_or_not_at_all(smm, database, new_target):
    target = new_target(database, ORDERS, {"Table": "orders, lines"})
    assert target.send(smm, *[order(id, 1, 1, 2) for id in range(1, 5)], order(1, 2, 3),
                       order(2, 2, 5, -1), order(3, 2, op="delete"), order(4, 2, op="update")
                       ) == REJECTED_OR_HELD
    assert database.rows("orders") == [(1, "v2"), (2, "v1"), (4, "v2")]
    assert [row[:2] for row in database.rows("lines")] == [(1, 3), (2, 1), (2, 2)]
    assert target.refused == order(2, 2, 5, -1)


def test_rows_that_cannot_be_used_are_rejected_with_the_cause(smm, database, new_target):
    target = new_target(database, f"{ITEMS}; {ORDERS}")
    cases = {
        change(1, op="update", name="x"): "send the whole row",
        change(1, table="orders", note="x"): "Table does not list",
        change(1, children=[{"table": "lines", "by": ["order_id"], "rows": []}]): "does not list",
        change(1, table="smm_versions"): "Table does not list",
        change(None): "is null",
        change(1, op="merge"): '"op" must be',
        change(1, version=1.5): '"version" must be',
        change(1, name={"base64": "a!b="}): "not base64",
        change(1, name="\ud800"): "surrogate",
        line({"table": "items", "op": "delete", "key": {"n": 1}}): "neither the columns in Key",
        line({"name": "no key"}): "neither the columns in Key",
        line([1]): "must each be a JSON object",
    }
    assert target.send(smm, *cases, change(2, n=1)) == REJECTED_OR_HELD
    for reason, words in zip(target.reasons.split("\n\n"), cases.values()):
        assert words in reason
    assert target.refused == b"".join(cases)
    assert (database.rows("items"), database.rows("orders")) == ([(2, None, 1)], [])


def test_plain_objects_with_odd_names_and_no_primary_key(smm, database, new_target):
    target = new_target(database, 'CREATE TABLE "Odd, ""t""?" ("select" text, "a ""b\'?;{" text)',
                        {"Table": '"Odd, ""t""?"', "Key": "SELECT"})
    name = "a \"b'?;{"
    assert target.send(smm, line({"select": "k'", name: "x"}), line({"select": "j", name: [1]}),
                       line({name: "'); --", "Select": "k'"})) == ALL_ACCEPTED
    assert database.rows('"Odd, ""t""?"') == [("j", "[1]"), ("k'", "'); --")]


def test_a_fleet_shares_a_table_of_another_name(smm, database, new_target):
    schema = {"sqlite": "main", "postgresql": "public"}[database.kind]
    target = new_target(database,
                        "CREATE TABLE fleet (ship text, id int, n int, PRIMARY KEY (ship, id))",
                        {"Table": f"items -> {schema}.fleet", "Site Column": "ship"})
    assert target.send(smm, change(1, 9, n=1), change(1, 2, site="borea", n=2, ship="aurora"),
                       change(2, n=3), change(3, n=3), change(2, 5, "delete", site="borea"),
                       change(3, 5, "delete")) == ALL_ACCEPTED
    target.configure({"Sending Site": "cygnus"})
    assert target.send(smm, change(1, n=4)) == ALL_ACCEPTED
    assert database.rows("fleet") == [("aurora", 1, 1), ("aurora", 2, 3), ("borea", 1, 2),
                                      ("cygnus", 1, 4)]


def random_row(rng, id, exact):
    """The JSON text of each column, and what the database should then hold."""
    text = "".join(rng.choice(["\\", '"', "'", ",", "{}", "NULL", "\r\n", "\t", " ", "\u200d", "😀",
                               "X'00'", chr(rng.randint(1, 0xD7FF))])
                   for _ in range(rng.choice([0, 1, 5, 40])))
    blob = rng.randbytes(rng.choice([0, 1, 2, 30, 70_000 if id % 50 == 0 else 3]))
    whole = rng.choice([-2**63, 2**63 - 1, rng.randint(-2**63, 2**63 - 1), 0])
    real = struct.unpack("d", rng.randbytes(8))[0]
    real = rng.choice([real if math.isfinite(real) else 0.1, rng.random(), 5e-324, math.inf])
    amount = decimal.Decimal(f"{rng.randint(-10**40, 10**40)}e-12")
    time = datetime.datetime(1, 1, 1) + datetime.timedelta(microseconds=rng.randrange(3 * 10**17))
    truth = rng.random() < 0.5
    cells = [
        (json.dumps(text, ensure_ascii=rng.random() < 0.5), text),
        (json.dumps({"base64": base64.b64encode(blob).decode()}), blob),
        (str(whole), whole),
        ('"Infinity"' if real == math.inf else repr(real), real),
        (str(amount), amount if exact else str(amount)),
        (f'"{time}"', time if exact else str(time)),
        (json.dumps(truth), truth),
    ]
    return [("null", None) if rng.random() < 0.1 else cell for cell in cells]


def test_values_arrive_intact(smm, database, new_target):
    exact = database.kind == "postgresql"
    target = new_target(database, f"""CREATE TABLE items (id int PRIMARY KEY, c0 text,
        c1 {database.blob}, c2 bigint, c3 double precision, c4 {"numeric" if exact else "text"},
        c5 timestamp, c6 boolean)""")
    rng = random.Random(8)
    for version in 1, 2:
        rows = [random_row(rng, id, exact) for id in range(400)]
        lines = [f'{{"table":"items","op":"upsert","version":{version},"key":{{"id":{id}}},'
                 '"columns":{' + ",".join(f'"c{i}":{cell[0]}' for i, cell in enumerate(row))
                 + "}}\n" for id, row in enumerate(rows)]
        assert target.send(smm, "".join(lines).encode()) == ALL_ACCEPTED, target.reasons
        assert database.rows("items") == [(id, *[cell[1] for cell in row])
                                          for id, row in enumerate(rows)]


@pytest.mark.parametrize("kind, column, value, words", [
    ("sqlite", "numeric", 12345678901234567890123, "would round"),
    ("sqlite", "real", "9007199254740993", "would round"),
    ("postgresql", "varchar(3)", "four", "too long"),
    ("postgresql", "text", "a\0b", "NUL"),
    ("postgresql", "text", {"base64text": "/w=="}, "invalid byte"),
])
def test_a_value_that_would_change_is_rejected(smm, new_database, new_target, kind, column, value,
                                               words):
    target = new_target(new_database(kind), f"CREATE TABLE items (id int PRIMARY KEY, v {column})")
    assert target.send(smm, change(1, v=value), change(2, v=1)) == REJECTED_OR_HELD
    assert target.refused == change(1, v=value) and words in target.reasons


def test_a_locked_database_is_tried_later(smm, database, new_target):
    target = new_target(database, settings={"Timeout": "500ms"})
    with contextlib.closing(database.connect()) as other:
        other.cursor().execute({"sqlite": "BEGIN IMMEDIATE",
                                "postgresql": "BEGIN; LOCK items"}[database.kind])
        assert target.send(smm, change(1)) == TRY_LATER
    target.configure({"Timeout": None})
    assert smm.once(target).status == ALL_ACCEPTED
    assert database.rows("items") == [(1, None, None)]


def test_a_missing_table_or_column_waits_for_a_person(smm, database, new_target):
    target = new_target(database, ORDERS)
    assert "no table items" in smm.run("check", "--connect", target).stdout
    assert target.send(smm, change(1), change(2, extra=5)) == SETUP_PROBLEM
    assert "no table items" in target.log
    database.run(ITEMS)
    assert smm.run("check", "--connect", target).status == 0
    smm.daemon(target)
    wait_until(lambda: "no column extra" in target.log)
    database.run("ALTER TABLE items ADD extra int")
    target.wait_until_sent("a.jsonl")
    assert database.rows("items") == [(1, None, None, None), (2, None, None, 5)]


def test_a_refused_login_is_a_set_up_problem(smm, new_database, new_target):
    database = new_database("postgresql")
    target = new_target(database, settings={"Database": None, "Database File": "secret"})
    (target / "secret").write_text(database.connection.replace(DATABASE_PASSWORD, "Wr0ng"))
    assert target.send(smm, change(1)) == SETUP_PROBLEM
    assert "refuses the login" in target.log and "Wr0ng" not in target.log


def test_a_server_that_is_down_or_silent_is_tried_later(smm, new_database, new_target, scratch):
    database = new_database("postgresql")
    elsewhere = database.connection.replace(str(database.server.path), str(scratch))
    target = new_target(database, settings={"Database": elsewhere})
    assert target.send(smm, change(1)) == TRY_LATER
    target.configure({"Timeout": "200ms"})
    with socket.create_server(str(scratch / ".s.PGSQL.5432"), family=socket.AF_UNIX):
        # smm leaves a thread waiting in the driver, whose mutexes are then destroyed at exit.
        run = smm.once(target, environment={"TSAN_OPTIONS": "report_bugs=0"})
    assert run.status == TRY_LATER and "did not answer within Timeout" in target.log


def test_a_connection_that_died_while_idle_is_made_again(smm, new_database, new_target):
    database = new_database("postgresql")
    target = new_target(database, settings={"Retry Schedule": "1h"})
    smm.daemon(target)
    for id in 1, 2:
        target.drop("a.jsonl", change(id))
        target.wait_until_sent("a.jsonl")
        database.run("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
                     " WHERE datname = current_database() AND pid <> pg_backend_pid()")
    assert len(database.rows("items")) == 2


def test_a_relative_path_starts_at_the_folder_and_creates_nothing(smm, new_database, new_target):
    database = new_database("sqlite")
    target = new_target(database, settings={"Database": "driver = {SQLite3}; database = shore.db"})
    assert target.send(smm, change(1)) == SETUP_PROBLEM
    assert "file is not there" in target.log and "shore.db" not in target.names()
    (target / "shore.db").symlink_to(database.path)
    assert smm.once(target).status == ALL_ACCEPTED
    assert database.rows("items") == [(1, None, None)]


@pytest.mark.parametrize("settings, mode, words", [
    ({"Database": None}, 0o640, "needs a line such as"),
    ({"Database": "shore.db"}, 0o640, "must be an ODBC connection string"),
    ({"Table": None}, 0o640, "needs the tables"),
    ({"Format": "XML"}, 0o640, "cannot carry XML"),
    ({"Sending Site": "aurora"}, 0o640, "without Site Column"),
    ({"Type": "RAW", "URL": "https://127.0.0.1/"}, 0o640, 'no effect without "Type: SQL"'),
    ({}, 0o666, "others can change"),
])
def test_check_names_what_makes_no_sense(smm, new_database, new_target, settings, mode, words):
    target = new_target(new_database("sqlite"), settings=settings)
    target.config.chmod(mode)
    run = smm.run("check", target)
    assert run.status == SETUP_PROBLEM and words in run.stdout
