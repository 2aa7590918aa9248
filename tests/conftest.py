"""The fixtures. Each cleans up after itself, and fails the test if anything went wrong unseen."""

import contextlib
import os
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import broker as rabbitmq  # noqa: E402
from harness.certificates import Authority  # noqa: E402
from harness.databases import Postgres, PostgresServer, Sqlite  # noqa: E402
from harness.dovecot import Dovecot, Mailbox  # noqa: E402
from harness.folder import Folder  # noqa: E402
from harness.process import Smm  # noqa: E402
from harness.registry import AnyService, Registry  # noqa: E402
from harness.replies import Reply  # noqa: E402

# smm judges a config by its mode, so the tests' files must not depend on the caller's umask.
os.umask(0o022)


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def scratch():
    """An empty folder that, unlike tmp_path, other users can reach."""
    with tempfile.TemporaryDirectory(prefix="smm-test-") as name:
        os.chmod(name, 0o755)
        yield Path(name)
        # pytest shows this if the test fails.
        for log in Path(name).rglob("smm.log.txt"):
            if log.is_file():
                print(log, log.read_text(errors="replace")[-4000:], sep="\n")


@pytest.fixture
def root(scratch):
    (scratch / "root").mkdir()
    return scratch / "root"


@pytest.fixture
def new_registry(authority):
    registries = []

    def make(listening=True, **options):
        registries.append(Registry(authority, **options))
        if listening:
            registries[-1].listen()
        return registries[-1]

    yield make
    for registry in registries:
        registry.close()
    assert [error for registry in registries for error in registry.errors] == []


@pytest.fixture
def registry(new_registry):
    return new_registry()


@pytest.fixture
def service(authority):
    """A partner that takes any document."""
    service = AnyService(authority)
    service.answer = lambda request: Reply(202)
    service.listen()
    yield service
    service.close()


@pytest.fixture
def folder(root, registry):
    return Folder(root / "clinic", registry)


@pytest.fixture
def smm(scratch, new_registry):
    """Asks for the other two so that it ends before they do."""
    runner = Smm()
    yield runner
    with contextlib.ExitStack() as stack:
        for process in runner.processes:
            stack.callback(lambda process=process: print(process.stop().stderr, end=""))


@pytest.fixture(scope="session")
def broker(authority, tmp_path_factory):
    """It is slow to start, so mark its tests with xdist_group("broker")."""
    probe = tmp_path_factory.mktemp("probe")
    (probe / "smm.config.txt").write_text("Type: AMQP\n")
    if not rabbitmq.IS_INSTALLED or "rabbitmq-c" in Smm().run("check", probe).stdout:
        pytest.skip("needs rabbitmq-server, python3-pika and a build with rabbitmq-c")
    settings = {"max_message_size": rabbitmq.LARGEST_MESSAGE}
    with rabbitmq.Broker(settings=settings, authority=authority) as running:
        yield running


@pytest.fixture(scope="session")
def dovecot(authority):
    with contextlib.closing(Dovecot(authority)) as server:
        yield server


@pytest.fixture
def mailbox(dovecot):
    mailbox = Mailbox(dovecot)
    yield mailbox
    mailbox.client.logout()


@pytest.fixture(scope="session")
def postgres_server():
    with contextlib.closing(PostgresServer()) as server:
        yield server


@pytest.fixture
def new_database(request, scratch):
    """Makes an empty database of the kind "sqlite" or "postgresql"."""
    made = []

    def make(kind):
        made.append(Sqlite(scratch / f"{len(made)}.db") if kind == "sqlite"
                    else Postgres(request.getfixturevalue("postgres_server")))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, new_database):
    return new_database(request.param)
