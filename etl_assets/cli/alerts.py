"""`etl alerts`."""


def alerts() -> None:
    raise NotImplementedError
