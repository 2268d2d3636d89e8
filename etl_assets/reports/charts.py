"""Vega-Lite charts, drawn to SVG here so that the page needs no script.

Amounts go in as whole fen. Any amount that the reader sees in full is written by `PageWords`.
"""

from collections.abc import Mapping
from decimal import Decimal
from itertools import cycle
from typing import Any

import vl_convert
from markupsafe import Markup

from etl_assets.reports.figures import total
from etl_assets.reports.page_words import PageWords
from etl_assets.reports.view import Day

Spec = dict[str, Any]
GREEN, MINT, AMBER, PINK = "#1b7f5f", "#5dbb98", "#e9a93a", "#f8dfda"
INK, GREY, PALE = "#1b2622", "#66736e", "#e3e7e5"
PALETTE = (GREEN, AMBER, "#3f7cc4", "#cf6552", "#8468b8", "#6cc0b0", "#a3774c", "#d98bb5", GREY)
PHONE, DESKTOP = 310, 980
# Fixed, because fitting them would measure the text in this machine's fonts, not the reader's.
AXIS_MARGINS = {"left": 44, "top": 8, "right": 4, "bottom": 20}
NO_MARGINS = dict.fromkeys(AXIS_MARGINS, 0)
CONFIG = {
    "font": "sans-serif",
    "view": {"stroke": None},
    "axis": {
        "aria": False,
        "title": None,
        "ticks": False,
        "domain": False,
        "labelColor": GREY,
        "labelFontSize": 11,
        "labelPadding": 5,
        "gridColor": PALE,
    },
}


def daily_income(days: list[Day], words: PageWords, width: int) -> Markup:
    last_month = {
        "data": {"values": [{"day": d.day.day, "amount": _fen(d.income_before)} for d in days]},
        "mark": _line(INK, 1.2),
        "encoding": {"y": _amount_axis(words)},
    }
    layers = [*_bars(days, "net_income", words), last_month]
    spec = {"encoding": {"x": _day_axis(days, width)}, "layer": layers}
    return _draw(spec, width, 190 if width == PHONE else 250)


def daily_recharges(days: list[Day], words: PageWords) -> Markup:
    layers = _bars(days, "recharge_cash", words)
    return _draw({"encoding": {"x": _day_axis(days, PHONE)}, "layer": layers}, PHONE, 110)


def card_balances(days: list[Day], words: PageWords) -> Markup:
    spec = {
        "data": {"values": [{"day": d.day.day, "amount": _fen(d.card_balance)} for d in days]},
        "mark": _line(GREEN, 2),
        "encoding": {"x": _day_axis(days, PHONE), "y": _amount_axis(words)},
    }
    return _draw(spec, PHONE, 110)


def shares(amounts: Mapping[str, Decimal]) -> Markup:
    """Slices take PALETTE's colours in order. The table beside the ring is its legend."""
    values = [
        {"at": at, "amount": _fen(max(amount, Decimal(0))), "colour": colour}
        for at, (amount, colour) in enumerate(zip(amounts.values(), cycle(PALETTE)))
    ]
    spec = {
        "data": {"values": values},
        "mark": {"type": "arc", "innerRadius": 42, "stroke": "white", "aria": False},
        "encoding": {
            "theta": {"field": "amount", "type": "quantitative"},
            "order": {"field": "at"},
            "color": {"field": "colour", "scale": None},
        },
    }
    return _draw(spec, 132, 132, NO_MARGINS)


def head_counts(counts: Mapping[str | None, int], words: PageWords) -> Markup:
    values = [
        {
            "at": at,
            "count": count,
            "label": words("pay.in_tier", tier=tier or words("pay.no_tier"), count=count),
        }
        for at, (tier, count) in enumerate(counts.items())
    ]
    length = {"field": "count", "type": "quantitative", "axis": None, "scale": {"nice": False}}
    text = {"align": "left", "dy": -8, "fontSize": 12, "color": INK, "limit": PHONE}
    spec = {
        "data": {"values": values},
        "encoding": {"y": {"field": "at", "type": "ordinal", "axis": None}},
        "layer": [
            {
                "mark": {"type": "bar", "color": MINT, "size": 8, "yOffset": 6, "aria": False},
                "encoding": {"x": length},
            },
            {
                "mark": {"type": "text", **text},
                "encoding": {
                    "x": {"value": 0},
                    "text": {"field": "label"},
                    "description": {"field": "label"},
                },
            },
        ],
    }
    return _draw(spec, PHONE, 32 * len(values), NO_MARGINS)


def _bars(days: list[Day], column: str, words: PageWords) -> list[Spec]:
    """A day that is not loaded gets a pale band and no bar, so it cannot be read as zero."""
    bands = [
        {"day": day.day.day, "label": f"{words.day(day.day)}: {words('state.missing')}"}
        for day in days
        if day.state == "missing"
    ]
    bars = [
        {
            "day": day.day.day,
            "amount": _fen(amount),
            "colour": MINT if day.state == "verified" else AMBER,
            "label": f"{words.day(day.day)}: {words.money(amount)}",
        }
        for day in days
        if (amount := total(day.rows, column)) is not None
    ]
    label = {"description": {"field": "label"}}
    colour = {"field": "colour", "scale": None}
    return [
        {"data": {"values": bands}, "mark": {"type": "rect", "color": PINK}, "encoding": label},
        {
            "data": {"values": bars},
            "mark": "bar",
            "encoding": {"y": _amount_axis(words), "color": colour, **label},
        },
    ]


def _draw(spec: Spec, width: int, height: int, margins: Mapping[str, int] = AXIS_MARGINS) -> Markup:
    frame = {
        "width": width - margins["left"] - margins["right"],
        "height": height - margins["top"] - margins["bottom"],
        "padding": margins,
        "autosize": "none",
        "background": None,
        "config": CONFIG,
    }
    # Vega escapes all the text that it draws.
    return Markup(vl_convert.vegalite_to_svg(spec | frame, allowed_base_urls=[]))


def _line(colour: str, width: float) -> Spec:
    """It breaks at an unknown day, and its points show a day that stands alone."""
    return {
        "type": "line",
        "color": colour,
        "strokeWidth": width,
        "point": {"color": colour, "size": 10, "aria": False},
        "invalid": "break-paths-show-domains",
        "aria": False,
    }


def _day_axis(days: list[Day], width: int) -> Spec:
    numbers = [day.day.day for day in days]
    labelled = [n for n in numbers if width == DESKTOP or n == 1 or n % 5 == 0]
    return {
        "field": "day",
        "type": "ordinal",
        "scale": {"type": "band", "domain": numbers, "paddingInner": 0.22},
        "axis": {"values": labelled, "labelAngle": 0},
    }


def _amount_axis(words: PageWords) -> Spec:
    axis = {"tickCount": {"expr": "height / 40"}, "labelExpr": words("format.axis")}
    return {"field": "amount", "type": "quantitative", "axis": axis}


def _fen(amount: Decimal | None) -> int | None:
    return None if amount is None else int(amount * 100)
