"""What `--json` prints: one document, and nothing else."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import typer

from etl_assets.errors import EtlError


def echo_json(document: object) -> None:
    typer.echo(msgspec.json.format(msgspec.json.encode(document)))


@contextmanager
def failure_as_json(as_json: bool) -> Iterator[None]:
    """Whoever asked for JSON gets a document even when there is nothing to report on."""
    try:
        yield
    except EtlError as error:
        if as_json:
            echo_json({"ok": False, "error": str(error)})
        raise
