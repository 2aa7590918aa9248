"""Judges a flow: what was acknowledged is at each of its ends, in order, and no more than once.

It knows no source, route or scenario. No two messages may be alike.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from harness.messages import control_id_of, split

from .checker import require


@dataclass
class End:
    """A place that messages come to."""

    name: str
    messages: list
    wants: callable = lambda message: True
    is_peer: bool = False  # outside smm, so what was in flight at a crash may come again
    keeps_order_within: callable = lambda message: None  # names a part of a sender's messages


def missing(accounts, end):
    there = set(end.messages)
    return [
        message for account in accounts for message in account.messages[:account.acknowledged]
        if end.wants(message) and message not in there
    ]


def _check_end(accounts, end, screened, resends):
    lost = missing(accounts, end)
    require(not lost, f"{end.name} lacks {len(lost)} that were acknowledged: {lost[:1]}")
    copies = Counter(end.messages)
    tries = sum((account.tries for account in accounts), Counter())
    surplus = 0
    for message, count in copies.items():
        require(tries[message] and end.wants(message), f"{end.name} has a stranger: {message}")
        extra = max(0, count - (1 if screened else tries[message]))
        require(end.is_peer or not extra, f"{end.name} has {count} copies of {message}")
        surplus += extra
    require(resends is None or surplus <= resends, f"{end.name} was resent {surplus}")

    for account in accounts:
        parts = defaultdict(list)
        for message in filter(end.wants, account.messages):
            parts[end.keeps_order_within(message)].append(message)
        for due in parts.values():
            own = set(due)
            came = [message for message in copies if message in own]
            require(came == due[:len(came)], f"{end.name} has a sender's messages out of order")
    return surplus


def check_flow(accounts, ends, screened, resends):
    """Unless repeats are `screened`, each try may be queued. A peer may get `resends` more, or any
    number if that is None. Returns how many the peers did."""
    for account in accounts:
        require(not account.refusals, f"a sender was refused: {account.refusals[:1]}")
    return sum(_check_end(accounts, end, screened, resends) for end in ends)


def check_reasons(files, documents_of):
    """`files` has the content of a request/ folder by name."""
    rejected = {name for name in files if name.endswith(".rejected.xml")}
    reasons = {name.removesuffix(".reason") for name in files if name.endswith(".reason")}
    require(rejected == reasons, f"no pair of rejected file and reasons: {rejected ^ reasons}")
    for name in rejected:
        text = files[f"{name}.reason"]
        require(
            re.fullmatch(rb"(Message \d+ of \S+.* was rejected: [^\0\r]+\r\n\r\n)+", text)
            and text.count(b"was rejected") == len(documents_of(files[name])),
            f"the reasons for {name} are {text}",
        )


def check_outcomes(folder, messages, is_refused, reply_to):
    """Each message's outcome is in the folder's history, responses and rejected files once."""
    verdicts = [(line["control_id"], line["verdict"]) for line in folder.history]
    due = [(control_id_of(message), "rejected" if is_refused(message) else "accepted")
           for message in messages]
    require(verdicts == due, f"the history has {len(verdicts)} outcomes, of {len(due)}: "
                             f"{sorted(set(verdicts) ^ set(due))[:3]}")
    responses = b"".join(folder.read(f"response/{name}") for name in folder.names("response"))
    require(responses == b"".join(map(reply_to, messages)), "response/ differs from the replies")
    rejected = split(b"".join(folder.rejected(name)[0] for name in folder.names("request")
                              if ".rejected" in name))
    require(sorted(rejected) == sorted(filter(is_refused, messages)),
            "the rejected files differ from what was refused")


def check_nothing_is_left(folder, is_inbox):
    staged = [name for name in folder.names(".smm") if re.match(r"[0-9a-f]{32}", name)]
    waiting = [name for name in folder.names("request") if ".rejected" not in name]
    left = staged + ([] if is_inbox else waiting)
    require(not left, f"{folder.path.name} still holds {left}")
