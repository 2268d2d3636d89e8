"""Where a Kettle connection leads. Its user and password are never looked at."""

import re
from collections.abc import Callable, Mapping

from etl_assets.lineage.scan_databases import Connection
from etl_assets.lineage.scan_files import Element, text
from etl_assets.lineage.sql.holes import has_hole

# By how the type of a connection, or the protocol of a JDBC URL, begins.
DIALECTS = {
    "mysql": ("mysql", "mariadb", "infobright", "infinidb"),
    "postgres": ("postgres", "greenplum", "kingbase", "vertica", "netezza"),
    "tsql": ("mssql", "sqlserver", "jtds", "sybase", "azuresql"),
    "oracle": ("oracle", "dm"),
    "spark": ("hive", "impala", "spark"),
    "clickhouse": ("clickhouse",),
    "redshift": ("redshift",),
    "snowflake": ("snowflake",),
    "sqlite": ("sqlite",),
    "teradata": ("teradata",),
}
USUAL_PORTS = frozenset({"", "-1", "1433", "1521", "3306", "5432", "10000"})
HOST = r"(?P<host>[\w.-]+(?:\\\w+)?)(?::(?P<port>\d+))?"
JDBC_URLS = (
    re.compile(rf"jdbc:oracle:.*@(?://)?{HOST}[:/](?P<database>[\w.$-]+)(?:\?|$)", re.I),
    re.compile(rf"jdbc:[\w:]+://{HOST};(?:.*;)?database(?:name)?=(?P<database>[\w.$-]+)", re.I),
    re.compile(rf"jdbc:[\w:]+://(?:[^?;]*@)?{HOST}/(?P<database>[\w.$-]+)(?:[?;:]|$)", re.I),
)


def connection_from(
    node: Element, jndi: Mapping[str, str], fill: Callable[[str], str]
) -> Connection:
    name, kind = text(node, "name"), text(node, "type")
    host, port, database = (fill(text(node, tag)) for tag in ("server", "port", "database"))
    url = fill(text(node, "attributes/attribute[code='CUSTOM_URL']/attribute"))
    if text(node, "access").upper() == "JNDI":
        host, url = "", jndi.get(f"{database}/url", "")
    elif kind.upper() != "GENERIC":
        url = ""
    if url:
        kind = url.partition(":")[2]
        found = next((found for pattern in JDBC_URLS if (found := pattern.match(url))), None)
        host, port, database = found.group("host", "port", "database") if found else ("", "", "")
    dialect = next((key for key, kinds in DIALECTS.items() if kind.lower().startswith(kinds)), None)
    # People add URL options to the name of the database, the password among them.
    database = re.split(r"[?;]", database)[0].lstrip("/")
    is_plain = re.fullmatch(r"[\w.\\-]+", host) and re.fullmatch(r"[\w.$ -]+", database)
    if not is_plain or has_hole(host + database):
        return Connection(name, dialect=dialect)
    if port and port.isdigit() and port not in USUAL_PORTS:
        host = f"{host}:{port}"
    return Connection(name, host, database, dialect)
