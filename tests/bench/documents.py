"""Made-up messages of a given size in each format, the same on every run.

Each holds its id once, and nothing else in it looks like one."""

import base64
import functools
import json
import random
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import messages
from messages import FAMILY_NAMES, TOWNS, Message, new_chance

ID = re.compile(rb"BENCH\d{7}")
# A name, a count, and bytes in each.
SIZES = [("1.7 KB", 5_000, 1_700), ("1 MB", 32, 1_000_000)]
PLACES = ["NLRTM", "BEANR", "DEDUI", "CHBSL", "FRSXB", "ATVIE"]
GOODS = [("Steel coils, cold rolled", ""), ("Malting barley in bulk", ""), ("Gas oil", "3"),
         ("Machine parts on pallets", ""), ("Sodium hydroxide solution", "8"),
         ("Ammonium nitrate fertilizer", "5.1"), ("Paper for recycling, baled", "")]
# Making every consignment anew would take longer than the rows do.
DIFFERENT_CONSIGNMENTS = 5_000


class Goods(NamedTuple):
    container: str
    kilograms: float
    description: str
    hazard: str


class Consignment(NamedTuple):
    number: int
    origin: str
    destination: str
    consignee: str
    town: str
    goods: list[Goods]


def _consignment(chance: random.Random) -> Consignment:
    goods = [Goods(f"EXMU{chance.randrange(10**7):07}", chance.randint(5_000, 280_000) / 10,
                   *chance.choice(GOODS)) for _ in range(chance.randint(1, 4))]
    return Consignment(chance.randint(1, 999_999), chance.choice(PLACES), chance.choice(PLACES),
                       chance.choice(FAMILY_NAMES), chance.choice(TOWNS), goods)


def _as_xml(each: Consignment) -> str:
    goods = "".join(
        f'    <Goods container="{item.container}">\n'
        f"      <Description>{item.description}</Description>\n"
        f"      <Kilograms>{item.kilograms}</Kilograms>\n"
        + (f"      <Hazard>{item.hazard}</Hazard>\n" if item.hazard else "")
        + "    </Goods>\n" for item in each.goods)
    return (f'  <Consignment number="{each.number}">\n'
            f"    <From>{each.origin}</From>\n    <To>{each.destination}</To>\n"
            f'    <Consignee id="C{each.number % 9973}">\n'
            f"      <Name>{each.consignee} &amp; Sons</Name>\n      <Town>{each.town}</Town>\n"
            f"    </Consignee>\n{goods}  </Consignment>\n")


def _as_json(each: Consignment) -> str:
    return json.dumps(each._asdict() | {"goods": [item._asdict() for item in each.goods]})


def _as_edifact(each: Consignment) -> str:
    name = each.consignee.replace("'", "?'")
    return (f"CNI+{each.number}'\nLOC+9+{each.origin}'\nLOC+11+{each.destination}'\n"
            f"NAD+CN+++{name}++{each.town}'\n"
            + "".join(f"FTX+AAA+++{item.description}'\nSGP+{item.container}'\n"
                      f"MEA+WT+AAL+KGM:{item.kilograms}'\n" for item in each.goods))


@functools.cache
def _pool(write: Callable[[Consignment], str]) -> list[str]:
    chance = random.Random(1)
    return [write(_consignment(chance)) for _ in range(DIFFERENT_CONSIGNMENTS)]


def _cargoes(count: int, size: int,
             write: Callable[[Consignment], str]) -> Iterator[tuple[int, str, list[str]]]:
    """A number, an id, and consignments of 0.8 to 1.2 times the size."""
    chance = new_chance(count)
    pool = _pool(write)
    typical = size * len(pool) / sum(map(len, pool))
    for number in range(1, count + 1):
        yield (number, f"BENCH{number:07}",
               chance.choices(pool, k=max(1, round(typical * chance.uniform(0.8, 1.2)))))


def xml(count: int, size: int) -> list[Message]:
    return [Message(name, number, (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<Manifest xmlns="urn:example:manifest:1" id="{name}">\n'
        f"  <Issued>2027-01-{number % 28 + 1:02}T09:30:00Z</Issued>\n"
        f'  <Ship id="{number % 300:08}"><Name>Heron</Name><Town>Mock Harbor</Town></Ship>\n'
        f"  <Port>{PLACES[number % len(PLACES)]}</Port>\n{''.join(cargo)}</Manifest>\n").encode())
        for number, name, cargo in _cargoes(count, size, _as_xml)]


def jsonl(count: int, size: int) -> list[Message]:
    return [Message(name, number, f'{{"id": "{name}", "cargo": [{", ".join(cargo)}]}}\n'.encode())
            for number, name, cargo in _cargoes(count, size, _as_json)]


def edifact(count: int, size: int) -> list[Message]:
    def interchange(number: int, name: str, cargo: list[str]) -> bytes:
        body = f"UNH+1+IFTDGN:D:98B:UN'\nBGM+VES+{name}+9'\n{''.join(cargo)}"
        segments = body.count("\n") + 1
        return (f"UNB+UNOC:3+SHIP+PORT+270104:0930+{number}'\n{body}UNT+{segments}+1'\n"
                f"UNZ+1+{number}'\n").encode("latin-1")

    return [Message(name, number, interchange(number, name, cargo))
            for number, name, cargo in _cargoes(count, size, _as_edifact)]


def hl7(count: int, size: int) -> list[Message]:
    """A report that is far short of the size gets a scanned document."""
    chance = new_chance(count)

    def filled(text: bytes) -> bytes:
        if size < 2 * len(text):
            return text
        scan = base64.b64encode(chance.randbytes((size - len(text)) * 3 // 4))
        return text + b"OBX|5|ED|11502-2^Report^LN||^application^pdf^Base64^%s||||||F\r" % scan

    return [report._replace(text=filled(report.text)) for report in messages.reports(count)]


def binary(count: int, size: int) -> list[Message]:
    chance = new_chance(count)
    return [Message(f"BENCH{number:07}", number, b"BENCH%07d" % number + chance.randbytes(size))
            for number in range(1, count + 1)]


MAKERS = {"HL7": hl7, "XML": xml, "EDIFACT": edifact, "JSONL": jsonl, "FILE": binary}
