"""Rows that run all on one core, where every cost shows: what smm and its features add."""

import statistics

import messages
from connection import Setup
from dialects import DIALECTS, SOAP
from figures import Figure, Round, Row
from movers import Mover
from rig import Rig
from session import send
from targets import MEMORY, SHARE, against_bare_wire

TYPICAL_RULES = [
    "MSH-3=SMM",
    "MSH-4=[FACILITYID]",
    "MSH-7=[NOW]",
    "MSH-22=[MSH-4]",
    "PID-8=[MAP 'F'=>'F', 'M'=>'M', default=>'U']",
    "PID-11.1=[TRUNC 20]",
    "RXA-4*=[RXA-3]",
    "RXA-11.4*=[FACILITYID] if administered",
    "remove observation 29768-9",
    "clean",
]
TYPES_BETWEEN_SOAP_RUNS = 4


def rate(rig: Rig, mover: Mover, setup: Setup, count: int) -> float:
    files = [messages.one_file(messages.reports(rig.scaled(count)))]
    return send(rig, mover, rig.together, setup, files)[0].rate


def one_core(rig: Rig, mover: Mover) -> Round:
    files = [messages.one_file(messages.reports(rig.scaled(20_000)))]
    return against_bare_wire(rig, mover, rig.together, files, SHARE, MEMORY)


def rules(rig: Rig, mover: Mover) -> Round:
    plain = rate(rig, mover, rig.plain, 10_000)
    transformed = rate(rig, mover, rig.plain._replace(rules=TYPICAL_RULES), 10_000)
    return {
        Figure("no rules, messages/s"): plain,
        Figure("ten rules, messages/s"): transformed,
        Figure("ten rules / no rules", 2, at_least=0.7): transformed / plain,
    }


def types(rig: Rig, mover: Mover) -> Round:
    """Each type is set against the SOAP runs before and after it, so that drift cancels."""
    others = [dialect for dialect in DIALECTS.values() if dialect is not SOAP]
    soap_rates = [rate(rig, mover, Setup(SOAP), 3_000)]
    ratios = {}
    for start in range(0, len(others), TYPES_BETWEEN_SOAP_RUNS):
        rates = {dialect.name: rate(rig, mover, Setup(dialect), 3_000)
                 for dialect in others[start:start + TYPES_BETWEEN_SOAP_RUNS]}
        soap_rates.append(rate(rig, mover, Setup(SOAP), 3_000))
        for name, measured in rates.items():
            ratios[Figure(name, 2, at_least=0.8)] = measured / statistics.mean(soap_rates[-2:])
    return {Figure("SOAP, messages/s"): statistics.median(soap_rates), **ratios}


FEATURES = {
    "one-core": Row("One file of 20,000 messages; all on one core", one_core, rounds=3),
    "rules": Row("Ten typical rules, 10,000 messages; all on one core", rules, rounds=3),
    "types": Row("Each type's rate over that of SOAP, 3,000 messages; all on one core",
                 types, rounds=3),
}
