"""Connection strings: TLS to a real PostgreSQL, and data sources from odbc.ini."""

import contextlib

import pytest

from harness.certificates import Authority
from harness.databases import DATABASE_PASSWORD, Postgres, PostgresServer
from harness.process import SETUP_PROBLEM
from harness.table_sources import TableSource

TABLE = "CREATE TABLE t (id integer PRIMARY KEY, at timestamp)"
ROW = "INSERT INTO t VALUES (1, NULL)"
NAMED = "Server=db.example;pqopt={hostaddr=127.0.0.1"  # so that no name is looked up
UNTRUSTED = "add pqopt={sslrootcert=/path/of/ca.pem} to the connection string, and check Server"


@pytest.fixture(scope="module")
def tls_database(authority):
    with (contextlib.closing(PostgresServer(certificate=authority.issue("db.example"))) as server,
          contextlib.closing(Postgres(server)) as database):
        database.script(f"{TABLE}; {ROW}")
        yield database


@pytest.mark.parametrize("server, complaint", [
    (NAMED + " sslrootcert=ca.pem}", None),
    (NAMED + "}", UNTRUSTED),
    (NAMED + " sslrootcert=other.pem}", UNTRUSTED),
    ("Server=other.example;pqopt={hostaddr=127.0.0.1 sslrootcert=ca.pem}", UNTRUSTED),
    ("pqopt={host=db.example hostaddr=127.0.0.1 sslrootcert=ca.pem}", None),
    (NAMED + " sslrootcert=ca.pem};SSLmode=", None),
    (NAMED + "};SSLmode=Require", None),
    (NAMED + "};SSLmode=on", "SSLmode must be verify-full, "),
    (NAMED + " sslmode=require}", "pqopt sets what has a key of its own"),
    (NAMED + " sslroot=ca.pem}", "libpq does not understand pqopt"),
])
def test_a_server_that_takes_only_tls(smm, root, registry, scratch, authority, tls_database,
                                      server, complaint):
    (scratch / "ca.pem").write_bytes(authority.pem)
    (scratch / "other.pem").write_bytes(Authority(scratch, "Another").pem)
    source = TableSource(smm, root / "out", registry, tls_database, {"Source Database": (
        f"Driver=PostgreSQL Unicode;{server};Port={tls_database.server.port};"
        f"Database={tls_database.name};Uid=smm;Pwd={{{DATABASE_PASSWORD}}}")})
    sent = source.changes(status=SETUP_PROBLEM if complaint else 0, cwd=scratch,
                          environment={"HOME": str(scratch)})
    assert complaint in source.log if complaint else sent == [1]


def test_data_sources_of_the_user_and_of_the_system(smm, root, registry, scratch, new_database):
    ship, shore = new_database("sqlite"), new_database("postgresql")
    ship.script(f"{TABLE}; {ROW}")
    shore.script(TABLE)
    (scratch / "odbcinst.ini").write_text("[Lite]\nDriver=libsqlite3odbc.so\n"
                                          "[Post]\nDriver=psqlodbcw.so\n")
    (scratch / "user.ini").write_text(f"[ship]\nDriver=Lite\nDatabase={ship.path}\n")
    (scratch / "odbc.ini").write_text(
        f"[shore]\nDriver=Post\nServername={shore.server.path}\nDatabase={shore.name}\n"
        f"Username=smm\nPassword={DATABASE_PASSWORD}\n")
    source = TableSource(smm, root / "out", registry, ship, {
        "Source Database": "DSN=ship", "Type": "SQL", "Database": "DSN=shore", "Table": "t"})
    source.sync(environment={"ODBCSYSINI": str(scratch), "ODBCINI": str(scratch / "user.ini")})
    assert shore.rows("t") == [(1, None)]
