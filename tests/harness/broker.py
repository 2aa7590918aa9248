"""A real RabbitMQ, of one node or several, on loopback in a temporary folder.

    with Broker(nodes=3) as broker:
        settings = {"Type": "AMQP", "URL": broker.url, "Queue": "registry"}
        broker.nodes[0].kill()
        broker.nodes[0].start()
"""

import contextlib
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from .ports import free_port, is_listening
from .waiting import DEADLINE, wait_until

try:
    import pika
except ImportError:
    pika = None

# Debian's programs in /usr/sbin would change to the user rabbitmq.
PROGRAMS = Path(os.environ.get("SMM_RABBITMQ") or "/usr/lib/rabbitmq/bin")
IS_CHOSEN = bool(os.environ.get("SMM_RABBITMQ"))
IS_INSTALLED = pika is not None and (PROGRAMS / "rabbitmq-server").exists()
USER = "smm"
PASSWORD = "br0ker-secret"
LARGEST_MESSAGE = 100_000  # for the broker that the tests share

_FRUGAL = "+S {0}:{0} +SDcpu 1:1 +SDio 2 +A 1 +sbwt none +sbwtdcpu none +sbwtdio none"
_LOOPBACK = "-kernel inet_dist_use_interface {127,0,0,1} -start_epmd false"


def _start(command, log, environment):
    """It dies with the thread that starts it, even if that is killed."""
    with open(log, "ab") as output:
        return subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *command], env=environment,
                                stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                cwd=log.parent, start_new_session=True)


class Node:
    def __init__(self, folder, name, ports, environment):
        self.name = f"{name}@localhost"
        self.folder = folder / name
        self.folder.mkdir()
        self.port, self.tls_port, distribution_port, control_port = ports
        self.url = f"amqp://{USER}:{PASSWORD}@127.0.0.1:{self.port}"
        self.process = None
        self._environment = environment | {
            "RABBITMQ_NODENAME": self.name,
            "RABBITMQ_DIST_PORT": str(distribution_port),
            "RABBITMQ_CTL_DIST_PORT_MIN": str(control_port),
            "RABBITMQ_CTL_DIST_PORT_MAX": str(control_port),
            "RABBITMQ_CONFIG_FILE": str(self.folder / "rabbitmq.conf"),
            "RABBITMQ_MNESIA_BASE": str(self.folder / "data"),
            "RABBITMQ_LOG_BASE": str(self.folder),
        }

    def launch(self):
        self.process = _start([PROGRAMS / "rabbitmq-server"], self.folder / "output.txt",
                              self._environment)

    def wait_until_up(self):
        wait_until(lambda: self.process.poll() is not None or is_listening(self.port))
        assert self.process.poll() is None, self.log[-4000:]

    def start(self):
        """Again, with the data that it had."""
        self.launch()
        self.wait_until_up()

    def signal(self, number):
        os.killpg(self.process.pid, number)

    def kill(self):
        if self.process and self.process.poll() is None:
            self.signal(signal.SIGKILL)
            self.process.wait()

    @property
    def log(self):
        return (self.folder / "output.txt").read_text(errors="replace")

    def control(self, *arguments, program="rabbitmqctl"):
        """Its output. Each call costs a second or so of processor time."""
        return subprocess.run([PROGRAMS / program, "-q", "-n", self.name, *arguments], check=True,
                              env=self._environment, stdout=subprocess.PIPE, text=True,
                              timeout=DEADLINE).stdout

    def connect(self):
        """A pika.BlockingConnection."""
        return pika.BlockingConnection(pika.URLParameters(f"{self.url}/%2F?heartbeat=0"))


class Broker:
    """`settings` go in rabbitmq.conf. With an `authority`, each node's `tls_port` asks for a client
    certificate, and one that is made out to USER is a login."""

    def __init__(self, nodes=1, settings=None, authority=None, schedulers=1, within=None):
        self._temporary = tempfile.TemporaryDirectory(prefix="smm-broker-", dir=within)
        self.folder = Path(self._temporary.name)
        self._epmd = None
        self._epmd_port, *ports = (free_port() for _ in range(1 + 4 * nodes))
        (self.folder / "plugins").write_text("[rabbitmq_auth_mechanism_ssl].")
        self._environment = {
            "PATH": f"{PROGRAMS}:{os.environ['PATH']}",
            "HOME": str(self.folder),
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(self._epmd_port),
            "ERL_CRASH_DUMP_SECONDS": "0",
            "RABBITMQ_CONF_ENV_FILE": str(self.folder / "none"),
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(self.folder / "none.config"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.folder / "plugins"),
            "RABBITMQ_LOGS": "-",
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": f"{_FRUGAL.format(schedulers)} {_LOOPBACK}",
            "RABBITMQ_CTL_ERL_ARGS": f"{_FRUGAL.format(1)} {_LOOPBACK}",
            # The script then becomes the server, rather than its parent.
            "RUNNING_UNDER_SYSTEMD": "true",
        }
        self.nodes = [Node(self.folder, f"node{i}", ports[4 * i:4 * i + 4], self._environment)
                      for i in range(nodes)]
        for node in self.nodes:
            lines = self._settings_for(node, authority) | (settings or {})
            (node.folder / "rabbitmq.conf").write_text(
                "".join(f"{key} = {value}\n" for key, value in lines.items()))

    def _settings_for(self, node, authority):
        settings = {
            "listeners.tcp.default": f"127.0.0.1:{node.port}",
            "default_user": USER,
            "default_pass": PASSWORD,
            "raft.wal_max_size_bytes": 64_000_000,
        }
        if node is not self.nodes[0]:
            settings["cluster_formation.peer_discovery_backend"] = "classic_config"
            settings["cluster_formation.classic_config.nodes.1"] = self.nodes[0].name
        if authority:
            certificate, key = authority.issue()
            (self.folder / "ca.pem").write_bytes(authority.pem)
            settings |= {
                "listeners.ssl.default": f"127.0.0.1:{node.tls_port}",
                "ssl_options.cacertfile": self.folder / "ca.pem",
                "ssl_options.certfile": certificate,
                "ssl_options.keyfile": key,
                "ssl_options.verify": "verify_peer",
                "ssl_options.fail_if_no_peer_cert": "true",
                "auth_mechanisms.1": "PLAIN",
                "auth_mechanisms.2": "EXTERNAL",
                "ssl_cert_login_from": "common_name",
            }
        return settings

    def __enter__(self):
        with contextlib.ExitStack() as undo:
            undo.push(self)
            self._epmd = _start(["epmd"], self.folder / "epmd.txt", self._environment)
            wait_until(lambda: is_listening(self._epmd_port))
            for node in self.nodes:
                node.start()
            undo.pop_all()
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            node.kill()
        if self._epmd:
            self._epmd.kill()
            self._epmd.wait()
        self._temporary.cleanup()

    @property
    def url(self):
        """Of all nodes, as a config lists them."""
        return ", ".join(node.url for node in self.nodes)

    @property
    def running(self):
        return [node for node in self.nodes if node.process.poll() is None]

    def connect(self):
        return self.running[0].connect()

    def leader_of(self, queue):
        """The node that leads a quorum queue; None during an election."""
        rows = self.running[0].control("list_queues", "name", "leader").splitlines()
        leader = dict(row.split("\t") for row in rows if "\t" in row).get(queue)
        return next((node for node in self.nodes if node.name == leader), None)
