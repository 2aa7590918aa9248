"""/metrics and the rule file, as Prometheus reads them."""

import re
import shutil
import subprocess

import pytest

from harness.folder import Folder
from harness.messages import FAMILY_NAME, vxu, vxus
from harness.readings import leave_readings
from harness.replies import rejecting
from harness.shared import CHECKOUT
from harness.waiting import wait_until
from harness.web import Site

RULES = CHECKOUT / "contrib" / "prometheus-rules.yml"


def promtool(*arguments, text=None):
    if not shutil.which("promtool"):
        pytest.skip("promtool is not installed")
    result = subprocess.run(["promtool", *arguments], input=text, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_metrics_count_what_happened_and_name_no_file(smm, root, registry, new_registry):
    registry.answer = rejecting("M2")
    busy = Folder(root / "busy", registry, {"Label": 'A "b" \\n é'})
    down = Folder(root / 'do"wn\n\udcff', new_registry(listening=False), {"Label": "Down"})
    busy.drop(f"{FAMILY_NAME}.hl7", *vxus(3))
    busy.drop(f"{FAMILY_NAME}.txt", b"no message\n")
    down.drop(f"{FAMILY_NAME}.hl7", vxu("A"), vxu("B"))
    site = Site(root).start(smm)
    labels = rf'path="{busy.path}",label="A \"b\" \\n é"'
    odd_labels = rf'path="{root}/do\"wn\\x0A\\xFF",label="Down"'
    expected = {
        "smm_connections 2",
        f'smm_status{{{labels},status="waiting"}} 1',
        f"smm_accepted_messages_total{{{labels}}} 2",
        f"smm_rejected_messages_total{{{labels}}} 1",
        f"smm_held_files{{{labels}}} 1",
        f"smm_oldest_waiting_seconds{{{labels}}} 0",
        f'smm_reply_duration_seconds_bucket{{{labels},le="+Inf"}} 3',
        f"smm_reply_duration_seconds_count{{{labels}}} 3",
        f'smm_status{{{odd_labels},status="problem"}} 1',
        f"smm_waiting_messages{{{odd_labels}}} 2",
    }

    def scrape():
        text = site.ask("/metrics").text
        aged = re.search(r'^smm_oldest_waiting_seconds.*"Down"} [1-9]', text, re.M)
        return aged and expected <= set(text.split("\n")) and text

    text = wait_until(scrape)
    assert FAMILY_NAME not in text and 'le="0.005"' in text and 'le="2.5"' in text
    for name in re.findall(r"smm_\w+", RULES.read_text()):
        assert f"\n{name}{{" in text or f"\n{name} " in text
    promtool("check", "metrics", text=text)


def test_the_rule_file_is_valid():
    promtool("check", "rules", RULES)


def test_the_readings_of_all_connections_share_their_metrics(smm, root, registry):
    for name in "ab":
        leave_readings(smm, Folder(root / name, registry))
    text = Site(root).start(smm).ask("/metrics").text
    assert len(re.findall(r'^smm_table_backlog_seconds{.*,table="orders"} 45$', text, re.M)) == 2
    assert text.count("# TYPE smm_table_last_transfer_timestamp_seconds gauge") == 1
    promtool("check", "metrics", text=text)
