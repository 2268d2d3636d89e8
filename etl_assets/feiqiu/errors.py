"""The ways in which a request fails, by what should happen next."""

from etl_assets.errors import EtlError


class ApiError(EtlError):
    """This request failed, and repeating it would not help."""


class TransientError(ApiError):
    """Worth another try."""


class UnreachableError(TransientError):
    """No connection could be made, so other endpoints are no better off."""


class TokenError(ApiError):
    """The token is wrong or has expired, so every other request would fail too."""

    def __init__(self) -> None:
        super().__init__("The API refused the token. It may have expired: replace API_TOKEN.")
