"""An installed smm is whole, and does its job away from the source.

SMM_PREFIX names where it was installed, or SMM_DEB a Debian package of it.
"""

import os
import subprocess
from pathlib import Path

import pytest
from harness.folder import PASSWORD
from harness.messages import vxu
from harness.process import ALL_ACCEPTED, Process
from harness.shared import CHECKOUT

PREFIX = os.environ.get("SMM_PREFIX")
DEB = os.environ.get("SMM_DEB")

pytestmark = pytest.mark.skipif(
    not (PREFIX or DEB), reason="run by make installcheck, debcheck and clonecheck"
)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    if not DEB:
        return Path(PREFIX)
    unpacked = tmp_path_factory.mktemp("package")
    subprocess.run(["dpkg-deb", "--raw-extract", DEB, unpacked], check=True)
    return unpacked / "usr"


@pytest.fixture
def installed(smm, prefix):
    smm.program = prefix / "bin" / "smm"
    return smm


def test_the_demo_runs(installed, scratch):
    demo = installed.run("demo", cwd=scratch)
    assert (demo.status, demo.stderr) == (0, "")
    assert "6 accepted, 1 rejected" in demo.stdout


def test_a_new_connection_sends_a_file(installed, scratch, registry):
    (scratch / "ca.pem").write_bytes(registry.authority.pem)
    (scratch / "password").write_text(PASSWORD)
    made = installed.run(
        "init", "clinic", "--type", "SOAP", "--url", registry.url, "--user-id", "clinic_user",
        "--password-file", "password", "--facility-id", "FAC001", "--ca-file", "ca.pem",
        "--set", "Settle Time: 50ms", cwd=scratch,
    )
    assert made.status == 0, made.stderr
    (scratch / "clinic/request/a.hl7").write_bytes(vxu("M1") + vxu("M2"))

    assert installed.once("clinic", cwd=scratch).status == ALL_ACCEPTED
    assert registry.control_ids == ["M1", "M2"]
    assert b"MSA|AA|M2" in (scratch / "clinic/response/a.hl7").read_bytes()


def test_the_whole_manual_is_there(prefix):
    for page in (CHECKOUT / "doc").iterdir():
        section = page.suffix[1:]
        place = f"man/man{section}" if section.isdigit() else "doc/smm"
        assert list((prefix / "share" / place).glob(page.name + "*")), page.name


def test_the_completion_and_the_examples_are_there(prefix):
    assert (prefix / "share/bash-completion/completions/smm").is_file()
    assert (prefix / "share/doc/smm/examples/crontab").is_file()
    assert os.access(prefix / "share/doc/smm/examples/requeue-rejected", os.X_OK)


def test_the_unit_starts_the_installed_program(prefix):
    [unit] = (prefix.parent if DEB else prefix).glob("**/lib/systemd/system/smm.service")
    [start] = [line for line in unit.read_text().splitlines() if line.startswith("ExecStart=")]
    program = start.removeprefix("ExecStart=").partition(" run ")[0]
    assert str(prefix / "bin/smm").endswith(program)


if DEB:

    def test_an_upgrade_keeps_an_edited_smm_ini(prefix):
        assert (prefix.parent / "DEBIAN/conffiles").read_text() == "/etc/smm/smm.ini\n"


@pytest.mark.parametrize("name", ["bridge", "cluster", "ship", "waterways"])
def test_an_example_runs_with_the_installed_smm(prefix, scratch, name):
    script = prefix / "share/doc/smm/examples" / name / "run"
    example = Process([script], {"SMM": "", "TMPDIR": str(scratch)}, cwd=scratch).wait()
    if "on Debian or Ubuntu, install" in example.stderr:
        pytest.skip(example.stderr)
    assert (example.status, example.stderr) == (0, "")
