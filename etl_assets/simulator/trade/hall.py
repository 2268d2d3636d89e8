"""A hall: its profile, tables, assistants and group-buy packages."""

from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate, islice
from math import exp
from typing import NamedTuple

from ..layout import Record, filler_fields
from ..snapshot_entities import ASSISTANTS, PACKAGES, TABLES
from ..times import DAY, HOUR, UNSET, Timeline
from . import codes
from .goods import Article, Stockroom
from .world import BEYOND_FLOATS, World

PRIVATE_ROOM, MAHJONG_ROOM = "VIP包厢", "麻将房"
# Area -> prefix of its tables' names, and price per hour.
_AREAS = {
    "A区": ("A", 48_00),
    "B区": ("B", 58_00),
    "C区": ("C", 68_00),
    "斯诺克区": ("S", 78_00),
    PRIVATE_ROOM: ("VIP", 128_00),
    MAHJONG_ROOM: ("M", 38_00),
}
# Every area comes first, so that even a small hall has them all.
_AREA_CYCLE = (*_AREAS, "A区", "B区", "A区", "B区", "A区", "C区", "A区", "B区")
_LEVEL_CYCLE = (20, 10, 30, 40, 10, 20, 10)
_TOP_LEVEL = 40


@dataclass
class Table:
    id: int
    name: str
    area: str
    hourly_price: int
    open_order: Timeline
    free_since: int = 0


class Assistant(NamedTuple):
    id: int
    nickname: str
    level: Timeline


class Package(NamedTuple):
    name: str
    price: int
    face_value: int
    seconds: int


_PACKAGES = (
    Package("台球一小时", 29_90, 48_00, HOUR),
    Package("台球畅打一小时", 39_90, 60_00, HOUR),
    Package("台球两小时", 69_90, 96_00, 2 * HOUR),
)
_WITHDRAWN_PACKAGE = Package("开业体验", 9_90, 48_00, HOUR)


class Hall:
    def __init__(self, world: World, number: int, articles: list[Article]) -> None:
        self._world = world
        self._number = number
        self.id = 2_790_000_000_100_001 + 2 * number + (0 if number % 2 else BEYOND_FLOATS)
        self.profile = self._profile()
        self.tables = [self._place_table(index) for index in range(world.size.tables)]
        self.tables_by_id = {table.id: table for table in self.tables}
        staff = world.size.assistants
        working = staff - (staff + 24) // 30
        hired = [self._hire(index, resigned=index >= working) for index in range(staff)]
        self.assistants = hired[:working]
        # This skew spreads a full month's hours over every pay tier.
        self._popularity = list(accumulate(exp(-2.8 * rank / staff) for rank in range(working)))
        self.packages = _PACKAGES
        for package in (*_PACKAGES, _WITHDRAWN_PACKAGE):
            self._offer(package)
        self.stockroom = Stockroom(world, self.id, articles)

    def _profile(self) -> Record:
        number = self._number
        return {
            "id": self.id,
            "org_id": codes.TENANT_ID + 2,
            "tenant_id": codes.TENANT_ID,
            "shop_name": f"{codes.TENANT_NAME}{number}号店",
            "site_label": chr(ord("A") + (number - 1) % 26),
            "avatar": f"https://example.invalid/halls/{number}.png",
            "business_tel": f"000-0000{number:04}",
            "full_address": f"示例市示例区示例路{number}号",
            "address": f"示例路{number}号",
            "longitude": Decimal("113.000001") + number,
            "latitude": Decimal("23.000001"),
            "tenant_site_region_id": 156_000_100,
            **dict(islice(filler_fields(camel_case=False), 14)),
        }

    def _place_table(self, index: int) -> Table:
        area = _AREA_CYCLE[index % len(_AREA_CYCLE)]
        prefix, price = _AREAS[area]
        table = Table(self._world.new_master_id(), f"{prefix}{index + 1}", area, price, Timeline(0))
        self._world.store.write(
            TABLES,
            self.id,
            id=table.id,
            site_id=self.id,
            site_table_area_id=self.id + 100_000 * (1 + _AREA_CYCLE.index(area)),
            order_id=table.open_order,
            table_name=table.name,
            areaName=area,
            table_price=price,
        )
        return table

    def _hire(self, index: int, *, resigned: bool) -> Assistant:
        world = self._world
        staff_number = f"{self._number}{index + 1:03}"
        level = Timeline(_LEVEL_CYCLE[index % len(_LEVEL_CYCLE)])
        assistant = Assistant(world.new_master_id(), f"助教{staff_number}", level)
        world.store.write(
            ASSISTANTS,
            self.id,
            id=assistant.id,
            site_id=self.id,
            level=level,
            leave_status=int(resigned),
            is_delete=0,
            assistant_no=str(index + 1),
            job_num=f"J{staff_number}",
            nickname=assistant.nickname,
            shop_name=self.profile["shop_name"],
            group_name="助教部",
            team_name=f"{index % 3 + 1}组",
            mobile=f"199{staff_number:0>8}",
            id_card_no=f"00000019000101{staff_number[-4:]}",
            bank_card_no=f"{staff_number:0>19}",
            entry_time=world.opening - world.between(40, 400) * DAY,
            resign_time=world.opening - world.between(2, 30) * DAY if resigned else UNSET,
        )
        return assistant

    def _offer(self, package: Package) -> None:
        world = self._world
        withdrawn = package is _WITHDRAWN_PACKAGE
        world.store.write(
            PACKAGES,
            self.id,
            id=world.new_master_id(),
            site_id=self.id,
            package_name=package.name,
            selling_price=package.price,
            coupon_money=package.face_value,
            duration=package.seconds,
            start_time=world.opening - 90 * DAY,
            end_time=world.opening + (-30 if withdrawn else 3650) * DAY,
            is_enabled=int(not withdrawn),
            is_delete=int(withdrawn),
        )

    def table_free_since(self, at: int) -> Table:
        """A table that has stood empty since then, or else the one that has been free longest."""
        for _ in range(6):
            table = self._world.random.choice(self.tables)
            if table.free_since < at:
                return table
        return min(self.tables, key=lambda table: table.free_since)

    def pick_assistant(self) -> Assistant:
        return self._world.random.choices(self.assistants, cum_weights=self._popularity)[0]

    def promote_someone(self) -> None:
        candidates = [a for a in self.assistants if a.level.latest < _TOP_LEVEL]
        if candidates:
            level = self._world.random.choice(candidates).level
            level.set(self._world.now, level.latest + 10)
