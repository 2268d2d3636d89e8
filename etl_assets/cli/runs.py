"""`etl runs`."""


def runs() -> None:
    raise NotImplementedError
