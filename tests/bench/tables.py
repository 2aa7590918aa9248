"""Rows for tables in PostgreSQL: a first copy against COPY, and a run that finds no change."""

import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from checks import Skipped, check
from figures import Figure, Round, Row
from harness.databases import DATABASE_PASSWORD, Postgres, PostgresServer
from harness.waiting import wait_until
from movers import Mover
from rig import Rig

ORDERS = """
    CREATE TABLE orders (id bigint PRIMARY KEY, customer text, note text, quantity integer,
                         total numeric(12, 2), changed_at timestamptz);
    CREATE INDEX ON orders (changed_at)"""
FILL = """
    INSERT INTO orders
    SELECT n, 'Customer ' || mod(n * 7919, 50000), CASE WHEN mod(n, 5) > 0 THEN md5(n::text) END,
           mod(n, 97), mod(n * 104729, 1000000) / 100.0,
           now() - interval '1 day' - (? - n) * interval '1 second'
    FROM generate_series(1, ?::bigint) AS n"""
CONTENT = "SELECT count(*), sum(hashtextextended(orders::text, 0)) FROM orders"
ROWS_READ = "SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_user_tables"
OTHER_CLIENTS = """
    SELECT 1 FROM pg_stat_activity
    WHERE datname = current_database() AND usename = 'smm' AND pid <> pg_backend_pid()"""
BY_COLUMN, BY_AUDIT = "Changed Column: changed_at", "Audit Table: smm_audit"
IDLE_RUNS = 9


@contextmanager
def _new_server() -> Iterator[PostgresServer]:
    try:
        server = PostgresServer(durable=True)
    except pytest.skip.Exception as reason:
        raise Skipped(reason.msg) from None
    with closing(server):
        yield server


def _orders(server: PostgresServer, count: int = 0) -> Postgres:
    database = Postgres(server)
    database.script(ORDERS)
    if count:
        database.run(FILL, count, count)
        database.run("VACUUM ANALYZE orders")
    return database


def _check_equal(source: Postgres, target: Postgres) -> None:
    check(source.run(CONTENT) == target.run(CONTENT), "the copy differs from the table")


def _new_folder(rig: Rig, source: Postgres, target: Postgres, way: str) -> Path:
    folder = rig.new_folder()
    config = folder / "smm.config.txt"
    config.write_text(f"Label: orders\nSource: SQL\nSource Database: {source.connection}\n"
                      f"Source Table: orders\n{way}\n"
                      f"Type: SQL\nDatabase: {target.connection}\nTable: orders\n")
    config.chmod(0o640)
    if way == BY_AUDIT:
        source.script(subprocess.check_output(
            [rig.build / "smm", "sync", "--install-audit", folder], text=True))
    return folder


def _sync(rig: Rig, folder: Path) -> tuple[float, float]:
    """The seconds that `smm sync` takes, and its peak RSS in MB when last looked at."""
    start, peak = time.monotonic(), 0.0
    with subprocess.Popen([rig.build / "smm", "sync", folder], stdout=subprocess.DEVNULL) as smm:
        while smm.poll() is None:
            _, _, rest = Path(f"/proc/{smm.pid}/status").read_text().partition("VmHWM:")
            peak = int(rest.split()[0]) * 1024 / 1e6 if rest else peak
            time.sleep(min(0.02, (time.monotonic() - start) / 50))
    check(smm.returncode == 0, f"smm sync ended with status {smm.returncode}")
    return time.monotonic() - start, peak


def _time_piped_copy(source: Postgres, target: Postgres) -> float:
    def psql(database: Postgres, sql: str, **pipe: object) -> subprocess.Popen[bytes]:
        server = database.server
        return subprocess.Popen(
            [server.programs / "psql", "-qX", "-h", server.path, "-U", "smm", "-c", sql,
             database.name], env=os.environ | {"PGPASSWORD": DATABASE_PASSWORD}, **pipe)

    start = time.monotonic()
    with psql(source, "COPY orders TO STDOUT", stdout=subprocess.PIPE) as reader:
        psql(target, "COPY orders FROM STDIN", stdin=reader.stdout).wait()
    return time.monotonic() - start


def first_copy(rig: Rig, _: Mover) -> Round:
    count = rig.scaled(1_000_000)
    with _new_server() as server:
        source, piped, target = _orders(server, count), _orders(server), _orders(server)
        server.administer("CHECKPOINT")
        piped_seconds = _time_piped_copy(source, piped)
        server.administer("CHECKPOINT")
        seconds, megabytes = _sync(rig, _new_folder(rig, source, target, BY_COLUMN))
        _check_equal(source, piped)
        _check_equal(source, target)
    return {
        Figure("COPY piped to COPY, rows/s"): count / piped_seconds,
        Figure("rows/s"): count / seconds,
        Figure("share of COPY", 2, at_least=0.2): piped_seconds / seconds,
        Figure("peak RSS, MB", 1, under=50): megabytes,
    }


def _rows_read(database: Postgres) -> int:
    """A client's counts are sure to be in only once it has gone."""
    wait_until(lambda: not database.run(OTHER_CLIENTS))
    database.run("SELECT pg_stat_force_next_flush()")
    return int(database.run(ROWS_READ)[0][0])


def _idle_run(rig: Rig, server: PostgresServer, way: str, count: int) -> tuple[float, float]:
    """The seconds of a run after the first copy, and the rows that the database reads for it."""
    source, target = _orders(server, count), _orders(server)
    folder = _new_folder(rig, source, target, way)
    _sync(rig, folder)
    _check_equal(source, target)
    server.administer("CHECKPOINT")
    rig.flush_disk()
    sent, read = os.listdir(folder / "sent"), _rows_read(source)
    seconds = statistics.median(_sync(rig, folder)[0] for _ in range(IDLE_RUNS))
    check(os.listdir(folder / "sent") == sent, "a run with no changes sent rows")
    return seconds, (_rows_read(source) - read) / IDLE_RUNS


def no_changes(rig: Rig, _: Mover) -> Round:
    measured: Round = {}
    count = rig.scaled(30_000)
    with _new_server() as server:
        for way in BY_COLUMN, BY_AUDIT:
            name = way.partition(":")[0]
            seconds, read = _idle_run(rig, server, way, count)
            more_seconds, more_read = _idle_run(rig, server, way, 10 * count)
            measured |= {
                Figure(f"{name}, ms"): seconds * 1000,
                Figure(f"{name}, time at ten times the rows, times", 2, at_most=1.3):
                    more_seconds / seconds,
                Figure(f"{name}, rows read"): read,
                Figure(f"{name}, rows read at ten times the rows"): more_read,
            }
    return measured


TABLES = {
    "first-copy": Row("A first copy of 1,000,000 rows between two PostgreSQL databases",
                      first_copy),
    "no-changes": Row("smm sync with no changes, on 30,000 rows and on ten times that", no_changes),
}
