"""`etl test`."""


def test() -> None:
    raise NotImplementedError
