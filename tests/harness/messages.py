"""Made-up HL7 messages, as UTF-8 bytes with each segment ending in CR."""

import re

FILE_HEADER = b"FHS|^~\\&|EHR\rBHS|^~\\&|EHR\r"
FILE_TRAILER = b"BTS|\rFTS|1\r"
FAMILY_NAME = "Quillfeather"


def message(kind, control_id, *segments, charset=""):
    header = f"MSH|^~\\&|EHR|CLINIC|IIS|STATE|20260102030405||{kind}|{control_id}|P|2.5.1"
    if charset:
        header += "||||||" + charset
    return "".join(f"{segment}\r" for segment in (header, *segments)).encode()


def vxu(control_id, *more_segments, patient=None, name=FAMILY_NAME, charset=""):
    """A vaccination. Each control id has a patient of its own, unless one is named."""
    return message(
        "VXU^V04^VXU_V04",
        control_id,
        f"PID|1||{patient or 'P' + control_id}^^^CLINIC^MR||{name}^Wren||20240229|F",
        "ORC|RE||D1^CLINIC",
        "RXA|0|1|20260102||20^DTaP^CVX|0.5|mL^^UCUM",
        *more_segments,
        charset=charset,
    )


def vxus(count, prefix="M"):
    """Vaccinations with the control ids M1, M2 and so on."""
    return [vxu(f"{prefix}{number}") for number in range(1, count + 1)]


def qbp(control_id):
    return message(
        "QBP^Q11^QBP_Q11",
        control_id,
        f"QPD|Z34^Request Immunization History^CDCPHINVS|T1||{FAMILY_NAME}^Wren||20240229",
        "RCP|I|1^RD",
    )


def ack(control_id, code="AA", error=None):
    """The answer to the message with that control id; `error` becomes ERR-8."""
    errors = [f"ERR||PID^1^7|102^Data type error^HL70357|E||||{error}"] if error else []
    return message("ACK^V04^ACK", "R1", f"MSA|{code}|{control_id}", *errors)


def enveloped(*messages):
    return FILE_HEADER + b"".join(messages) + FILE_TRAILER


def split(data):
    """The messages in bytes whose segments end in CR."""
    return [part for part in re.split(rb"(?<=\r)(?=MSH)", data) if part]


def control_id_of(data):
    fields = data.split(b"\r")[0].split(data[3:4])
    return fields[9].decode() if len(fields) > 9 else ""
