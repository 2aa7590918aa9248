"""The verdict on each reply in cases/ack.jsonl."""

import json
from pathlib import Path

from harness import replies
from harness.folder import Folder
from harness.messages import vxu

CASES = Path(__file__).parent / "cases" / "ack.jsonl"


def verdict_shown(folder):
    if folder.markers == ["smm-has-setup-problem"] and "a.hl7" in folder.names("request"):
        return "setup-problem"
    return {(): "accepted", ("a.rejected.hl7",): "rejected"}.get(tuple(folder.names("request")))


def test_the_default_ack_type(smm, root, registry):
    cases = map(json.loads, CASES.read_text(encoding="utf-8").splitlines())
    cases = {case["name"]: case for case in cases if case["ack_type"] == "DEFAULT"}
    assert cases
    registry.answer = lambda request: replies.returning(
        cases[request.fields["facilityID"]]["reply"].encode()
    )
    folders = {name: Folder(root / name, registry, {"Facility Id": name}) for name in cases}
    for name, folder in folders.items():
        folder.drop("a.hl7", vxu(cases[name]["control_id"]))
    smm.once(root)
    assert {name: verdict_shown(folder) for name, folder in folders.items()} == {
        name: case["verdict"] for name, case in cases.items()
    }
