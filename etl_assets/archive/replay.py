"""An archived window as a source, so that it is loaded by the same rules as the API."""

from collections.abc import Iterator
from datetime import timedelta

from etl_assets.archive.folders import Folder
from etl_assets.archive.manifest import Manifest, Window
from etl_assets.archive.pages import read_window
from etl_assets.days import DayRange
from etl_assets.records.read import Read
from etl_assets.records.record import Record, RecordParser

DAMAGED = "the archive's files of these days are damaged, missing or not its own"
UNFINISHED = "ODS has records that the archive lacks, and an unfinished archive deletes nothing"


class ArchivedWindow:
    def __init__(
        self, root: Folder, manifest: Manifest, window: Window, parser: RecordParser
    ) -> None:
        contents = read_window(root, window, parser)
        self.parser = parser
        self.damage = contents.damage
        self._nearby = contents.nearby
        self._second_doubts = {
            part.hall: part.second_read_doubt if manifest.complete else UNFINISHED
            for part in window.parts
        }
        observed_at = window.observed_at
        if self.damage or not manifest.complete:
            # Only a newer read lifts "unverified", and a sound copy of this window must do so.
            observed_at -= timedelta(microseconds=1)
        origin = root.label(window.parts[0].folder)
        doubt = DAMAGED if self.damage else window.doubt
        self.read = Read(window.site_ids, window.days, observed_at, origin, contents.records, doubt)

    @property
    def nearby(self) -> list[Record]:
        return list(self._nearby.values())

    @property
    def unconfirmed_halls(self) -> list[int]:
        return [hall for hall, doubt in self._second_doubts.items() if doubt]

    def scopes(self) -> list[tuple[tuple[int, ...], DayRange | None]]:
        return [(self.read.site_ids, self.read.days)]

    def reads(self) -> Iterator[Read]:
        yield self.read

    def read_again(self, site_id: int, days: DayRange | None) -> Read:
        first, doubt = self.read, self._second_doubts[site_id]
        return Read(
            (site_id,),
            days,
            first.started_at,
            first.origin,
            self._nearby,
            doubt,
            only_confirms=True,
        )
