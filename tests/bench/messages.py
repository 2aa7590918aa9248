"""Made-up vaccination reports of about 1.7 KB, the same on every run."""

import functools
import random
from typing import NamedTuple
from xml.sax.saxutils import escape

SEED = 0  # set by --seed

FAMILY_NAMES = ["Abara", "Brightwater", "Castellanos", "Dunmore", "Eze", "Fairweather", "Gupta",
                "Halloran", "Ito", "Jablonski", "Muñoz", "Nguyen", "O'Dell", "Park", "Quill"]
GIVEN_NAMES = ["Ada", "Bartholomew", "Cleo", "Dev", "Esperanza", "Finn", "Gus", "Hana", "Imani",
               "Jo", "Kwame", "Lucinda", "Mateo", "Noor", "Oona", "Zoë"]
STREETS = ["Alder Lane", "Old Quarry Road", "Mill St", "Lighthouse Terrace", "Oak \\T\\ Ash Court"]
TOWNS = ["Exampleton", "North Sample", "Testbury", "Mock Harbor"]
VACCINES = [("03", "MMR", "MSD^Merck"), ("08", "Hep B, adolescent or pediatric", "MSD^Merck"),
            ("10", "IPV", "PMC^Sanofi Pasteur"), ("20", "DTaP", "SKB^GlaxoSmithKline"),
            ("21", "varicella", "MSD^Merck"), ("133", "Pneumococcal conjugate", "PFR^Pfizer")]


class Message(NamedTuple):
    control_id: str
    patient: int
    text: bytes


class File(NamedTuple):
    name: str
    content: bytes
    messages: list[Message]


def _date(chance: random.Random, year: int) -> str:
    return f"{year}{chance.randint(1, 12):02}{chance.randint(1, 28):02}"


def _patient(chance: random.Random, number: int) -> list[str]:
    family = chance.choice(FAMILY_NAMES)
    child, mother = chance.sample(GIVEN_NAMES, 2)
    home = f"{chance.randint(1, 9999)} {chance.choice(STREETS)}^^{chance.choice(TOWNS)}^MI^48999"
    phone = f"^PRN^PH^^^517^55501{chance.randint(0, 99):02}"
    return [
        f"PID|1||P{number:07}^^^CLINIC^MR||{family}^{child}^^^^^L|{chance.choice(FAMILY_NAMES)}"
        f"^{mother}^^^^^M|{_date(chance, chance.randint(2015, 2023))}|{chance.choice('FM')}||"
        f"2131-1^Other Race^CDCREC|{home}^USA^P||{phone}|||||||||2186-5^Not Hispanic^CDCREC||N",
        "PD1|||||||||||02^Reminder/recall - any method^HL70215|N|20260105|||A|20260105|20260105",
        f"NK1|1|{family}^{mother}^^^^^L|MTH^Mother^HL70063|{home}^USA^P|{phone}",
    ]


def _dose_given(chance: random.Random, day: str) -> list[str]:
    code, name, maker = chance.choice(VACCINES)
    nurse = f"{chance.randint(100, 999)}^{chance.choice(FAMILY_NAMES)}^{chance.choice(GIVEN_NAMES)}"
    return [
        f"ORC|RE||{chance.getrandbits(32)}^CLINIC|||||||{nurse}||{nurse}",
        f"RXA|0|1|{day}||{code}^{name}^CVX|0.5|mL^milliliter^UCUM||00^New record^NIP001|{nurse}|"
        f"^^^CLINIC||||L{chance.getrandbits(20):05X}|{_date(chance, 2028)}|{maker}^MVX|||CP|A",
        f"RXR|C28161^Intramuscular^NCIT|{chance.choice(['LT^Left', 'RT^Right'])} Thigh^HL70163",
        "OBX|1|CE|64994-7^Vaccine funding program eligibility category^LN|1|V02^VFC eligible - "
        f"Medicaid^HL70064||||||F|||{day}|||VXC40^Eligibility captured per dose^CDCPHINVS",
        f"OBX|2|CE|30956-7^Vaccine type^LN|2|{code}^{name}^CVX||||||F|||{day}",
        f"OBX|3|TS|29768-9^Date information statement published^LN|2|20210806||||||F|||{day}",
        f"OBX|4|TS|29769-7^Date information statement presented^LN|2|{day}||||||F|||{day}",
    ]


def _earlier_dose(chance: random.Random) -> list[str]:
    code, name, _ = chance.choice(VACCINES)
    return [
        f"ORC|RE||{chance.getrandbits(32)}^CLINIC",
        f"RXA|0|1|{_date(chance, 2024)}||{code}^{name}^CVX|999|||"
        "01^Historical information - source unspecified^NIP001|||||||||||CP|A",
    ]


def _report(chance: random.Random, number: int, patient: int) -> Message:
    control_id = f"BENCH{number:07}"
    day = _date(chance, 2026)
    segments = [
        f"MSH|^~\\&|EHR|CLINIC|IIS|STATE|{day}093000-0500||VXU^V04^VXU_V04|{control_id}|P|2.5.1|||"
        "ER|AL|||||Z22^CDCPHINVS",
        *_patient(chance, patient),
        *_dose_given(chance, day),
    ]
    for _ in range(chance.randint(1, 6)):
        segments += _earlier_dose(chance)
    return Message(control_id, patient, "".join(segment + "\r" for segment in segments).encode())


def new_chance(count: int) -> random.Random:
    return random.Random(SEED * 10**9 + count)


@functools.cache
def reports(count: int) -> list[Message]:
    chance = new_chance(count)
    return [_report(chance, number, number) for number in range(1, count + 1)]


def two_reports_each(patient_count: int) -> list[Message]:
    """In random order, so that some of a patient's reports are neighbours and some far apart."""
    chance = new_chance(patient_count)
    patients = chance.sample(2 * list(range(patient_count)), 2 * patient_count)
    return [_report(chance, number, patient) for number, patient in enumerate(patients, 1)]


def one_file(messages: list[Message], name: str = "batch.hl7") -> File:
    return File(name, b"".join(message.text for message in messages), messages)


def a_file_each(messages: list[Message]) -> list[File]:
    return [one_file([message], f"{message.control_id}.hl7") for message in messages]


def control_ids(files: list[File]) -> list[str]:
    return [message.control_id for file in files for message in file.messages]


def typical_request(messages: list[Message]) -> bytes:
    """The SOAP request for the message whose size is nearest the mean."""
    mean = sum(len(message.text) for message in messages) / len(messages)
    return soap_request(min(messages, key=lambda message: abs(len(message.text) - mean)))


def soap_request(message: Message) -> bytes:
    text = escape(message.text.decode(), {"\r": "&#13;"})
    return (
        '<?xml version="1.0" encoding="UTF-8"?>'
        '<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope"><s:Body>'
        '<submitSingleMessage xmlns="urn:cdc:iisb:2011"><username>bench</username>'
        "<password>bench</password><facilityID>CLINIC</facilityID>"
        f"<hl7Message>{text}</hl7Message></submitSingleMessage></s:Body></s:Envelope>"
    ).encode()


def megabytes(messages: list[Message]) -> float:
    return sum(len(message.text) for message in messages) / 1e6
