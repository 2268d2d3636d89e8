"""SQL that reads stored payloads field by field, as the record parser sees them."""

from psycopg import sql

from etl_assets.records.contents import SITE_PROFILE
from etl_assets.tables.spec import OdsTable

# A payload may hold these escapes, but Postgres refuses to take apart one that does.
UNSTORABLE = r"\\u(0000|[dD][89a-fA-F]..)"


def payload_fields(table: OdsTable, payload: str) -> str:
    """A lateral subquery of `name`, as the API spells it, and `value`, as JSON."""
    readable = f"regexp_replace({payload}::text, {sql.quote(UNSTORABLE)}, '\\\\ufffd', 'g')::json"
    return f"""lateral (
        select coalesce(inside.key, outside.key) as name, coalesce(inside.value, outside.value)
            as value
        from json_each(case when json_typeof({payload}) = 'object' then {readable} end) as outside
        left join json_each(case
            when lower(outside.key) = lower({sql.quote(table.unwrap)})
                and json_typeof(outside.value) = 'object' then outside.value
        end) as inside on true
        where lower(coalesce(inside.key, outside.key)) <> '{SITE_PROFILE}'
    )"""


def declared_names(table: OdsTable) -> dict[str, str]:
    """For each name that the table's file knows, in lower case: the field's present name."""
    names = {name: it.source for it in table.fields for name in (*it.formerly, it.source)}
    names |= {table.site_field: table.site_field} if table.site_field else {}
    return {name.lower(): present for name, present in names.items()}
