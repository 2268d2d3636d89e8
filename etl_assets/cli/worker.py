"""`etl worker`."""


def worker() -> None:
    raise NotImplementedError
