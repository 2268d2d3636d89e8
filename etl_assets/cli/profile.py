"""`etl profile`."""


def profile() -> None:
    raise NotImplementedError
