"""The channels of ALERT_URLS. Their URLs hold secrets, so they are known by place and kind."""

import logging
from dataclasses import dataclass
from hashlib import sha256
from typing import TYPE_CHECKING

from etl_assets.errors import UsageError
from etl_assets.settings import Settings

if TYPE_CHECKING:
    from apprise import Apprise


@dataclass(frozen=True)
class Channel:
    name: str
    # Stays the same when ALERT_URLS is reordered.
    key: str
    service: "Apprise"

    def send(self, title: str, body: str, *, is_good_news: bool = False) -> bool:
        kind = "success" if is_good_news else "failure"
        return bool(self.service.notify(body, title, notify_type=kind, body_format="text"))


def channels(settings: Settings) -> list[Channel]:
    if not settings.alert_urls:
        return []
    # Imported here because it takes a third of a second with its plug-ins.
    from apprise import Apprise

    # Apprise logs the URLs that it cannot use.
    logging.getLogger("apprise").disabled = True
    found: list[Channel] = []
    for word in settings.alert_urls.get_secret_value().split():
        listed = Apprise()
        if not listed.add(word.strip(",")):
            raise UsageError(
                f"Bad setting ALERT_URLS: number {len(found) + 1} is not a URL that Apprise can "
                "use. Separate the URLs with spaces or commas."
            )
        for service in listed:
            name = f"channel {len(found) + 1} ({service.service_name})"
            key = sha256(service.url().encode()).hexdigest()[:12]  # type: ignore[no-untyped-call]
            found.append(Channel(name, key, Apprise(service)))
    return found
