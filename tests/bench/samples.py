"""The public sample files, which are kept outside the project."""

import os
import re
from pathlib import Path

from checks import Skipped
from messages import File, Message

CHECKOUT = Path(__file__).resolve().parents[2]
FOLDER = Path(os.environ.get("SMM_SHARED") or CHECKOUT.parent / "shared") / "hl7-samples"


def _sendable(path: Path) -> File | None:
    """None for a file that smm would hold or reject, or whose control ids the registry, which
    knows only | between fields, cannot find."""
    content = path.read_bytes()
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None
    headers = [line.split("|") for line in text.splitlines() if line.startswith("MSH|")]
    ids = [fields[9] for fields in headers if not fields[8].startswith("ACK")]
    if not ids or (text.startswith("FHS") and not re.search(r"[\r\n]FTS", text)):
        return None
    return File(path.name, content, [Message(control_id, 0, b"") for control_id in ids])


def repeated(times: int) -> list[File]:
    """Each file byte for byte. Of their messages, only the control ids are filled in."""
    files = list(filter(None, map(_sendable, sorted(FOLDER.glob("*.hl7")))))
    if not files:
        raise Skipped(f"{FOLDER} is missing; set SMM_SHARED")
    return [file._replace(name=f"{number:05}-{file.name}")
            for number in range(times) for file in files]
