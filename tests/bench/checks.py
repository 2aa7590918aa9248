"""Work that was not done has no time."""


class Failure(Exception):
    pass


def check(condition: bool, otherwise: str) -> None:
    if not condition:
        raise Failure(otherwise)
