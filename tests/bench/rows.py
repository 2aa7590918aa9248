"""The rows of the benchmark: what each measures in a round, and its targets."""

import statistics
from collections.abc import Callable
from typing import NamedTuple

import messages
from dialects import DIALECTS, SOAP
from rig import Placement, Rig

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


class Figure(NamedTuple):
    """Something that a row measures in each round."""

    name: str
    decimals: int = 0
    at_least: float | None = None
    under: float | None = None

    def verdict(self, value: float) -> str:
        if self.at_least is not None:
            target, met = f"at least {self.at_least}", value >= self.at_least
        elif self.under is not None:
            target, met = f"under {self.under}", value < self.under
        else:
            return ""
        return f"{target}: {'met' if met else 'MISSED'}"


class Row(NamedTuple):
    title: str
    run_round: Callable[[Rig], dict[Figure, float]]


def one_file(rig: Rig, placement: Placement) -> dict[Figure, float]:
    batch = messages.reports(20_000)
    bare_rate = rig.bare_rate(messages.typical_request(batch), len(batch), placement)
    run = rig.send_file(batch, placement)
    return {
        Figure("bare wire, messages/s"): bare_rate,
        Figure("smm, messages/s"): run.rate,
        Figure("smm / bare wire", decimals=2, at_least=0.6): run.rate / bare_rate,
        Figure("peak RSS, MB", decimals=1, under=30): run.megabytes,
    }


def rules(rig: Rig) -> dict[Figure, float]:
    batch = messages.reports(10_000)
    plain = rig.send_file(batch, rig.together).rate
    transformed = rig.send_file(batch, rig.together, rules=TYPICAL_RULES).rate
    return {
        Figure("no rules, messages/s"): plain,
        Figure("ten rules, messages/s"): transformed,
        Figure("ten rules / no rules", decimals=2, at_least=0.7): transformed / plain,
    }


def types(rig: Rig) -> dict[Figure, float]:
    """Each type is set against the SOAP runs before and after it, so that drift cancels."""
    batch = messages.reports(3_000)
    others = [dialect for dialect in DIALECTS if dialect is not SOAP]
    soap_rates = [rig.send_file(batch, rig.together).rate]
    ratios = {}
    for start in range(0, len(others), TYPES_BETWEEN_SOAP_RUNS):
        rates = {dialect.name: rig.send_file(batch, rig.together, dialect).rate
                 for dialect in others[start:start + TYPES_BETWEEN_SOAP_RUNS]}
        soap_rates.append(rig.send_file(batch, rig.together).rate)
        for name, rate in rates.items():
            ratios[Figure(name, decimals=2, at_least=0.8)] = rate / statistics.mean(soap_rates[-2:])
    return {Figure("SOAP, messages/s"): statistics.median(soap_rates), **ratios}


ONE_FILE = "One file of 20,000 messages, one lane, instant registry, drop to file gone"

ROWS = {
    "one-file": Row(f"{ONE_FILE}; registry on its own core",
                    lambda rig: one_file(rig, rig.apart)),
    "one-core": Row(f"{ONE_FILE}; all on one core", lambda rig: one_file(rig, rig.together)),
    "rules": Row("Ten typical rules, 10,000 messages; all on one core", rules),
    "types": Row("Each type's rate over that of SOAP, 3,000 messages; all on one core", types),
}
