"""SQLite and Debian's PostgreSQL, reached without ODBC, so that tests share no code with smm."""

import contextlib
import itertools
import signal
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import pytest

from .ports import free_port
from .users import server_user
from .waiting import DEADLINE, wait_until

DATABASE_PASSWORD = "pg;s3cret"


def need_driver(name):
    listed = Path("/etc/odbcinst.ini")
    if not listed.exists() or f"[{name}]" not in listed.read_text():
        pytest.skip(f"the ODBC driver {name} is not installed")


class Database:
    """`connection` is the string for smm. In SQL given here, ? stands for a value."""

    def run(self, sql, *values):
        """Runs one statement, and gives its rows."""
        with contextlib.closing(self.client.cursor()) as cursor:
            if values:
                cursor.execute(sql.replace("?", self.mark), values)
            else:
                cursor.execute(sql)
            rows = cursor.fetchall() if cursor.description else []
        return [tuple(bytes(cell) if isinstance(cell, memoryview) else cell for cell in row)
                for row in rows]

    def rows(self, table):
        return self.run(f"SELECT * FROM {table} ORDER BY 1, 2")

    def close(self):
        self.client.close()


class Sqlite(Database):
    kind, mark, blob = "sqlite", "?", "BLOB"

    def __init__(self, path):
        need_driver("SQLite3")
        self.path = path
        self.connection = f"Driver=SQLite3;Database={path}"
        self.client = self.connect()
        self.run("PRAGMA user_version = 1")

    def connect(self):
        """Another client, on which each statement is a transaction until BEGIN."""
        client = sqlite3.connect(self.path, timeout=DEADLINE, isolation_level=None,
                                 check_same_thread=False)
        client.execute("PRAGMA synchronous = OFF")
        return client

    def script(self, sql):
        self.client.executescript(sql)


class Postgres(Database):
    """A new, empty database, which the user smm owns."""
    kind, mark, blob = "postgresql", "%s", "bytea"
    _numbers = itertools.count()

    def __init__(self, server):
        self.server = server
        self.name = f"test{next(self._numbers)}"
        server.administer(f"CREATE DATABASE {self.name} OWNER smm")
        self.connection = (f"Driver=PostgreSQL Unicode;Server={server.path};Database={self.name};"
                           f"Uid=smm;Pwd={{{DATABASE_PASSWORD}}}")
        self.client = self.connect()

    def connect(self):
        """Another client, on which each statement is a transaction until BEGIN."""
        return self.server.connect(dbname=self.name, user="smm", password=DATABASE_PASSWORD)

    def script(self, sql):
        self.run(sql)


class PostgresServer:
    """Without root's rights, in a folder of its own, which also holds its socket. With a
    `certificate` from Authority.issue(), it also takes TLS, and only that, on loopback."""

    def __init__(self, durable=False, certificate=None):
        self._driver = pytest.importorskip("psycopg2")
        need_driver("PostgreSQL Unicode")
        programs = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        if not programs:
            pytest.skip("postgresql is not installed")
        self.programs = programs[-1].parent
        self._folder = tempfile.TemporaryDirectory(prefix="smm-postgres-")
        self.path = Path(self._folder.name)
        self._durable = durable
        self.port = free_port() if certificate else 5432
        self._network = ["-h", ""]
        if certificate:
            for name, source in zip(["cert", "key"], certificate):
                copy = self.path / name
                copy.touch(0o600)
                copy.write_bytes(source.read_bytes())
                self._network += ["-c", f"ssl_{name}_file={copy}"]
            self._network += ["-l", "-h", "127.0.0.1", "-p", str(self.port)]
        self._user = server_user(self.path)
        subprocess.run([self.programs / "initdb", "--no-sync", "--auth=trust", "--locale=C",
                        "--encoding=UTF8", "--username=postgres", "data"], cwd=self.path,
                       check=True, stdout=subprocess.DEVNULL, **self._user)
        (self.path / "data/pg_hba.conf").write_text("local all postgres trust\n"
                                                    "local all all password\n"
                                                    "hostssl all all 127.0.0.0/8 password\n")
        self.start()
        self.administer("SET password_encryption = md5;"
                        f"CREATE USER smm PASSWORD '{DATABASE_PASSWORD}'")

    def connect(self, **options):
        client = self._driver.connect(host=str(self.path), port=self.port, **options)
        client.autocommit = True
        return client

    def administer(self, sql, database="postgres"):
        with contextlib.closing(self.connect(user="postgres", dbname=database)) as client:
            client.cursor().execute(sql)

    def _answers(self):
        assert self._daemon.poll() is None, (self.path / "log").read_text()
        with contextlib.suppress(self._driver.OperationalError):
            self.administer("SELECT 1")
            return True
        return False

    def start(self):
        quick = [] if self._durable else ["-F", "-c", "shared_buffers=16MB"]
        with open(self.path / "log", "ab") as log:
            self._daemon = subprocess.Popen(
                [self.programs / "postgres", "-D", "data", "-k", self.path, *self._network,
                 *quick],
                cwd=self.path, stderr=log, **self._user)
        wait_until(self._answers)

    def stop(self):
        self._daemon.send_signal(signal.SIGINT)
        self._daemon.wait(DEADLINE)

    def close(self):
        self.stop()
        self._folder.cleanup()
