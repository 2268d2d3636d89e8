"""What the replies show about paging: the total, the limit, the page number and the key."""

from collections.abc import Iterator

from etl_assets.doctor.fixes import SpecFile
from etl_assets.doctor.report import BLANK, Endpoint, Finding
from etl_assets.doctor.sample import Sample


def examine_pages(sample: Sample, seen: Endpoint, file: SpecFile, limit: int) -> Iterator[Finding]:
    table, answer = sample.table, sample.fullest
    size, total = len(answer.records), answer.page.total
    seen.success_code, seen.list_key = answer.code, answer.page.list_key
    seen.has_total = total is not None
    keys = {record.key for record in answer.records}
    has_more = any(record.key not in keys for record in answer.further)

    if has_more and size < limit:
        seen.limit_clamped_to = size
        message = f"A page holds {size} records, not the {limit} asked for. Loads allow for that."
        yield Finding("note", "limit_clamped", message)
    if size and table.has_total and (total is None or total < size):
        what = "no total" if total is None else "a total below the number of records in it"
        message = f"The reply has {what}, so no read could be shown to be complete."
        fix = file.set("has_total", False) if total is None else None
        yield Finding("problem", "total", message, fix=fix)
    if len({record.content_hash for record in answer.records}) > len(keys):
        message = f"{size} records on one page have only {len(keys)} values of {table.key}."
        yield Finding("problem", "key", message, field=table.key, fix=file.set("key", BLANK))
    elif total and 0 < size < total and not has_more:
        message = f"The API counts {total} records, but its last page adds none to the first."
        yield Finding("problem", "paging", message)
