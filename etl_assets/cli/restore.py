"""`etl restore`."""


def restore() -> None:
    raise NotImplementedError
