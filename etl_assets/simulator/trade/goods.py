"""The tenant's catalogue, and each hall's stock of it."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from ..snapshot_entities import CATEGORIES, STORE_GOODS, TENANT_GOODS
from ..store import TENANT_WIDE, Row
from ..times import Timeline
from ..windowed_entities import STOCK_MOVEMENTS, STOCK_REPORT
from . import codes
from .world import World

# Category -> subcategory -> unit and typical price.
_CATEGORIES = {
    "酒水": {"饮料": ("瓶", 6_00), "啤酒": ("瓶", 12_00), "茶水": ("壶", 28_00)},
    "食品": {"零食": ("包", 8_00), "简餐": ("份", 22_00)},
    "器材": {"巧粉": ("个", 15_00), "手套": ("只", 20_00)},
}
_RESTOCK_BELOW = 12
_CASE = 48


class Article(NamedTuple):
    id: int
    name: str
    category_id: int
    price: int
    cost: int
    discontinued: bool


@dataclass(frozen=True)
class Product:
    id: int
    article: Article
    stock: Timeline


class Movement(NamedTuple):
    at: int
    product_id: int
    stock_type: int
    change: int
    takings: int


def write_catalogue(world: World) -> list[Article]:
    subcategories = []
    for name, children in _CATEGORIES.items():
        root_id = world.new_master_id()
        nodes = []
        for child, (unit, price) in children.items():
            child_id = world.new_master_id()
            subcategories.append((child_id, child, unit, price))
            nodes.append(CATEGORIES.layout.as_record((child_id, root_id, child, ())))
        world.store.write(
            CATEGORIES, TENANT_WIDE, id=root_id, pid=0, category_name=name, categoryBoxes=nodes
        )
    articles = []
    for number in range(1, world.size.products + 1):
        category_id, category, unit, price = subcategories[number % len(subcategories)]
        price += 50 * world.between(-4, 8)
        article = Article(
            world.new_master_id(),
            f"{category}{number:03}号",
            category_id,
            price,
            cost=price * 45 // 100,
            discontinued=number % 50 == 12,
        )
        articles.append(article)
        world.store.write(
            TENANT_GOODS,
            TENANT_WIDE,
            id=article.id,
            goods_name=article.name,
            goods_category_id=category_id,
            unit=unit,
            market_price=price,
            cost_price=article.cost,
            is_delete=int(article.discontinued),
        )
    return articles


class Stockroom:
    def __init__(self, world: World, site_id: int, articles: list[Article]) -> None:
        self._world = world
        self._site_id = site_id
        self._journal: list[Movement] = []
        self.products = {product.id: product for product in map(self._stock_up, articles)}
        self._on_sale = [p for p in self.products.values() if not p.article.discontinued]

    def _stock_up(self, article: Article) -> Product:
        world = self._world
        product = Product(world.new_master_id(), article, Timeline(world.between(8, 60)))
        world.store.write(
            STORE_GOODS,
            self._site_id,
            id=product.id,
            site_id=self._site_id,
            tenant_goods_id=article.id,
            goods_name=article.name,
            goods_category_id=article.category_id,
            sale_price=article.price,
            cost_price=article.cost,
            stock=product.stock,
            is_delete=int(article.discontinued),
        )
        return product

    def pick(self) -> Product:
        return self._on_sale[int(self._world.random.random() ** 2 * len(self._on_sale))]

    def sell(self, product: Product, quantity: int, takings: int) -> None:
        if product.stock.latest < _RESTOCK_BELOW:
            self._move(product, codes.STOCK_RECEIVED, _CASE)
        self._move(product, codes.STOCK_SOLD, -quantity, takings)

    def take_stock(self) -> None:
        self._move(self.pick(), codes.STOCK_COUNTED, self._world.random.choice((-2, -1, -1, 1)))

    def _move(self, product: Product, stock_type: int, change: int, takings: int = 0) -> None:
        world = self._world
        before = product.stock.latest
        if before + change < 0:
            return
        product.stock.set(world.now, before + change)
        self._journal.append(Movement(world.now, product.id, stock_type, change, takings))
        world.store.write(
            STOCK_MOVEMENTS,
            self._site_id,
            siteGoodsStockId=world.new_id(),
            siteId=self._site_id,
            siteGoodsId=product.id,
            stockType=stock_type,
            startNum=before,
            changeNum=change,
            endNum=before + change,
            createTime=world.now,
        )

    def report(self, start: int, end: int, clock: int) -> list[Row]:
        """One row per product over [start, end), as far as the clock has come."""
        start = min(start, clock + 1)
        end = max(start, min(end, clock + 1))
        journal = self._journal
        changes: dict[tuple[int, int], int] = defaultdict(int)
        takings: dict[int, int] = defaultdict(int)
        for movement in journal[bisect_left(journal, (start,)) : bisect_left(journal, (end,))]:
            changes[movement.product_id, movement.stock_type] += movement.change
            takings[movement.product_id] += movement.takings
        rows = []
        for key, product in self.products.items():
            fields = {
                "siteGoodsId": key,
                "goodsName": product.article.name,
                "rangeStartStock": product.stock.as_of(start - 1),
                "rangeIn": changes[key, codes.STOCK_RECEIVED],
                "rangeInventory": changes[key, codes.STOCK_COUNTED],
                "rangeOut": changes[key, codes.STOCK_SOLD],
                "rangeEndStock": product.stock.as_of(end - 1),
                "rangeSale": -changes[key, codes.STOCK_SOLD],
                "rangeSaleMoney": takings[key],
                "currentStock": product.stock.as_of(clock),
            }
            rows.append(Row(0, key, self._site_id, STOCK_REPORT.layout.pack(fields)))
        return rows
