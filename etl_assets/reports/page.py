"""The owner's page: one HTML file that needs no network and no script."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from etl_assets.days import now
from etl_assets.reports import charts
from etl_assets.reports.figures import by_category, month_before, total
from etl_assets.reports.halls import HallMonth
from etl_assets.reports.notices import notices, standings
from etl_assets.reports.page_words import PageWords
from etl_assets.reports.view import View


def render_page(halls: list[HallMonth], words: PageWords) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    each = [View([hall]) for hall in halls]
    month = halls[0].month
    environment.globals.update(
        t=words,
        charts=charts,
        notices=notices,
        standings=standings,
        total=total,
        by_category=by_category,
        month=month,
        previous=month_before(month),
        each_hall=each,
        hall_name={hall.site_id: words.hall(hall) for hall in halls},
    )
    views = [View(halls), *each] if len(halls) > 1 else each
    return environment.get_template("page.html").render(views=views, made_at=now())
