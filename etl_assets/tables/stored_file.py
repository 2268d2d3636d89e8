"""Reads `config/*.toml` and `imports/*.toml`: the tables whose rows people supply."""

from etl_assets.tables.spec import Column, ConfigTable, ImportTable
from etl_assets.tables.table_file import Name, Section, TableFile, TypeName

RULE_COLUMNS = (
    Column("site_id", "bigint", "The hall that the row is for. NULL for every hall."),
    Column("effective_from", "date", "The first business day on which the row applies."),
    Column("effective_to", "date", "The last such day, included. NULL when open."),
    Column("is_example", "boolean", "The row is a shipped example, not a hall's own rule."),
    Column("note", "text", "Free text about the row."),
)
IMPORT_COLUMNS = (
    Column("import_id", "bigint", "The import that brought the row."),
    Column("line", "integer", "The row's number in its file."),
    Column("source_file", "text", "The name of that file."),
    Column("site_id", "bigint", "The hall."),
    Column("biz_date", "date", "The business day, as written in the file."),
    Column("note", "text", "Free text about the row."),
)


class _Column(Section, kw_only=True):
    type: TypeName
    about: str
    optional: bool = False
    choices: tuple[str, ...] = ()


class _ImportFile(Section, kw_only=True):
    purpose: str
    columns: dict[Name, _Column]


class _ConfigFile(_ImportFile, kw_only=True):
    key: tuple[Name, ...]
    replaces: tuple[Name, ...] | None = None
    pay_rule: bool = False


def read_import_table(file: TableFile) -> ImportTable:
    parsed = file.parse_toml(_ImportFile)
    columns = (*IMPORT_COLUMNS, *_columns(parsed))
    return ImportTable(file.name, "ods", parsed.purpose, file.path, columns)


def read_config_table(file: TableFile) -> ConfigTable:
    parsed = file.parse_toml(_ConfigFile)
    optional = [name for name, column in parsed.columns.items() if column.optional]
    return ConfigTable(
        name=file.name,
        layer="dws",
        purpose=parsed.purpose,
        file=file.path,
        columns=(*_columns(parsed), *RULE_COLUMNS),
        key=parsed.key,
        replaces=parsed.key if parsed.replaces is None else parsed.replaces,
        is_pay_rule=parsed.pay_rule,
        optional=(*optional, "site_id", "effective_to", "note"),
        choices={name: column.choices for name, column in parsed.columns.items() if column.choices},
    )


def _columns(parsed: _ImportFile) -> list[Column]:
    return [Column(name, column.type, column.about) for name, column in parsed.columns.items()]
