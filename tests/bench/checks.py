"""Work that was not done has no time."""


class Failure(Exception):
    pass


class Skipped(Exception):
    """A row lacks something that the project does not hold."""


def check(condition: bool, otherwise: str) -> None:
    if not condition:
        raise Failure(otherwise)
