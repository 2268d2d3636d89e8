"""`etl lineage scan`."""


def scan() -> None:
    raise NotImplementedError
