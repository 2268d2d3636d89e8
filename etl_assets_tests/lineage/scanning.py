"""Small Kettle and FineReport files, and a scan of them in plain names."""

from itertools import pairwise
from xml.sax.saxutils import escape

from etl_assets.lineage.scan import find_files, scan_files
from etl_assets.lineage.scan_databases import Databases
from etl_assets.lineage.scan_summary import summarise


def tags(**children):
    """A list repeats its tag, and a dict nests. A trailing underscore frees a Python keyword."""

    def element(tag, value):
        if isinstance(value, list):
            return "".join(element(tag, each) for each in value)
        return f"<{tag}>{tags(**value) if isinstance(value, dict) else escape(value)}</{tag}>"

    return "".join(element(tag.removesuffix("_"), value) for tag, value in children.items())


def named(*names):
    return {"field": [{"name": name} for name in names]}


def step(name, kind, **settings):
    return {"name": name, "type": kind, "connection": "db", **settings}


def reading(sql, name="in"):
    return step(name, "TableInput", sql=sql)


def writing(table="out", name="out"):
    return step(name, "TableOutput", table=table)


DB = {"name": "db", "server": "h", "type": "POSTGRESQL", "database": "shop"}


def _hops(items, hops):
    """`a>b` is a hop, and `a/b` a disabled one. By default the items form a chain."""
    names = [item["name"] for item in items]
    chain = [f"{a}>{b}" for a, b in pairwise(names)]
    ends = [(hop.replace("/", ">").split(">"), hop) for hop in hops.split() or chain]
    return {
        "hop": [{"from": a, "to": b, "enabled": "N" if "/" in hop else "Y"} for (a, b), hop in ends]
    }


def transformation(*steps, hops="", connection=DB, **more):
    body = tags(connection=connection, order=_hops(steps, hops), step=list(steps), **more)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<transformation>{body}</transformation>'


def job(*entries, hops=""):
    entries = [step("start", "SPECIAL", start="Y"), *entries]
    return (
        f"<job>{tags(connection=DB, entries={'entry': entries}, hops=_hops(entries, hops))}</job>"
    )


def report(sql, body="", root="WorkBook"):
    return f"""<{root}><TableDataMap><TableData name="ds" class="com.fr.data.impl.DBTableData">
    <Connection><DatabaseName><![CDATA[db]]></DatabaseName></Connection>
    <Query>\n<![CDATA[{sql.replace("]", "]A")}]]></Query></TableData></TableDataMap>
    {body}</{root}>"""


def sheet(*cells, after=""):
    """The cells fill the first row."""
    row = "".join(f'<C c="{at}" r="0">{cell}</C>' for at, cell in enumerate(cells))
    return f'<Report name="s"><CellElementList>{row}</CellElementList>{after}</Report>'


def bound(column, dataset="ds"):
    return f'<O t="DSColumn"><Attributes dsName="{dataset}" columnName="{column}"/></O>'


def formula(text):
    return f'<O t="Formula"><Attributes><![CDATA[{text}]]></Attributes></O>'


def save(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def scan(folder, files, databases=None, **variables):
    save(folder, files)
    return scan_files(find_files([folder]), databases or Databases(), variables)


def summaries(folder, files, databases=None, **variables):
    jobs = scan(folder, files, databases, **variables).jobs
    return {job.id.removeprefix(f"{folder}/"): summarise(job, job.id) for job in jobs}


def links(summary):
    return {f"{source}>{target}" for source, target in summary.columns + summary.other_columns}
