"""Failures that the operator can act on. They are shown as one message, with no traceback."""


class EtlError(Exception):
    """The work failed."""

    exit_status = 1


class UsageError(EtlError):
    """A command, a setting or a table file is wrong, so nothing was attempted."""

    exit_status = 2
