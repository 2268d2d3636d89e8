"""The dataset that a table in SQL names."""

import re

from sqlglot import exp

from etl_assets.lineage.model import Dataset, Kind


def dataset_named(name: str, schema: str = "") -> Dataset:
    """For a name from a dialog's text box, which may be quoted and may include its schema."""
    parts = re.sub(r'["`\[\]]', "", f"{schema}.{name}" if "." not in name else name).split(".")
    *_, database, schema, name = ("", *(part.strip().lower() for part in parts))
    return Dataset(name, schema, database)


def dataset_of(table: exp.Table) -> Dataset:
    """A table function is named like a table, with the kind `ROUTINE`."""
    last = table.this
    schema, database = table.db, table.catalog
    if isinstance(last, exp.Dot):
        # SQL Server's server.database.schema.table.
        schema, database, last = last.this.name, table.db, last.expression
    name = last.name
    if last.args.get("temporary"):
        name = f"#{name}"
    elif last.args.get("global_"):
        name = f"##{name}"
    elif isinstance(last, exp.Parameter):
        name = f"@{name}"
    elif "@" in name:
        name, database = name.split("@", 1)  # Oracle's table@link.
    kind = Kind.ROUTINE if isinstance(last, exp.Func) else Kind.TABLE
    return Dataset(name.lower(), schema.lower(), database.lower(), kind)
