"""What a database holds, in a form that can be compared."""

from collections import Counter

from etl_assets.backup.dump import stored_tables
from etl_assets.warehouse.connection import quoted


def columns_of(connection, relation):
    return [it.name for it in connection.execute(f"select * from {relation} limit 0").description]


def rows_of(connection, relation, columns):
    rows = connection.execute(f"select row({quoted(columns)})::text from {relation}")
    return Counter(row for (row,) in rows)


def everything(connection, ignoring=()):
    return {
        name: rows_of(
            connection, name, [it for it in columns_of(connection, name) if it not in ignoring]
        )
        for name in stored_tables(connection)
    }
