"""Public sample files from other programs give the messages that their README lists."""

import re

from harness.folder import Folder
from harness.messages import split
from harness.shared import shared_file

HELD = {"phdi-empty-batch.hl7", "ti-oru-fhs-no-fts.hl7"}
NOT_SENT = HELD | {"ti-ack.hl7"}
UNDECLARED_LATIN_1 = "ipf-adt-latin1.hl7"


def listed_counts(readme):
    rows = re.findall(r"^\| `(\S+\.hl7)` \|[^|]*\|[^|]*\| (\d+) \|", readme, re.MULTILINE)
    return {name: int(count) for name, count in rows}


def messages_in(data, encoding):
    """A plain reading that is enough for these files: none has a line end inside a field."""
    text = data.decode(encoding).replace("\x0b", "").replace("\x1c", "")
    lines = re.findall(r"[^\r\n]+", text[text.index("MSH"):])
    segments = [line for line in lines if line[:3] not in ("FHS", "BHS", "BTS", "FTS")]
    return split("".join(segment + "\r" for segment in segments).encode())


def test_every_sample(smm, root, registry):
    samples = shared_file("hl7-samples")
    counts = listed_counts((samples / "README.md").read_text(encoding="utf-8"))
    assert sorted(counts) == sorted(path.name for path in samples.glob("*.hl7"))
    folders = {name: Folder(root / name, registry, {"Facility Id": name}) for name in counts}
    folders[UNDECLARED_LATIN_1].configure({"Charset": "ISO-8859-1"})
    for name, folder in folders.items():
        folder.drop(name, (samples / name).read_bytes())
    smm.once(root)

    for name, folder in folders.items():
        data = (samples / name).read_bytes()
        received = [each.message for each in registry.requests if each.fields["facilityID"] == name]
        assert folder.names("request") == ([name] if name in HELD else []), name
        assert folder.read(f"backup/{name}") == (b"" if name in HELD else data), name
        if name in NOT_SENT:
            assert received == [], name
            continue
        encoding = "latin-1" if name == UNDECLARED_LATIN_1 else "utf-8"
        assert len(received) == counts[name], name
        assert received == messages_in(data, encoding), name
        if encoding == "utf-8":
            assert folder.read(f"sent/{name}") == b"".join(received), name
