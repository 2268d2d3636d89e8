"""`etl backup`."""


def backup() -> None:
    raise NotImplementedError
