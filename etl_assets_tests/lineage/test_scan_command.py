"""`etl lineage scan` as a whole: files as people save them, secrets, and what is stored."""

import json
import os
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from etl_assets.errors import UsageError
from etl_assets.lineage.model import Column, Dataset
from etl_assets.lineage.scan_catalogue import read_catalogue
from etl_assets.lineage.scan_databases import Catalogue, Databases, aliases_of
from etl_assets.lineage.scan_files import MAX_FILE_BYTES
from etl_assets.lineage.scan_store import load_scan, save_scan
from etl_assets_tests.lineage.scanning import (
    DB,
    bound,
    formula,
    links,
    reading,
    report,
    save,
    scan,
    sheet,
    step,
    summaries,
    transformation,
    writing,
)

SECRET = "hunter2"
COPY = transformation(reading("select a from s"), writing())


def etl_scan(folder, *arguments):
    environment = {**os.environ, "ETL_HOME": str(folder / "home"), "API_PAGE_SIZE": "nonsense"}
    command = [Path(sys.executable).with_name("etl"), "lineage", "scan", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_the_command_needs_no_settings_and_goes_past_a_bad_file(tmp_path):
    files = {
        "in/bad.ktr": "<transformation><step>",
        "in/t.ktr": transformation(reading("select * from ${S}.s"), writing()),
        "in/u.sql": "create table paid as select * from billiards_dwd.dwd_payment",
        "in/user.sql": f"create user x identified by '{SECRET}'; create table t oops '{SECRET}'",
        "columns.csv": "Schema,Table,Column\nsales,s,a\n",
    }
    save(tmp_path, files)
    result = etl_scan(tmp_path, "in", "--json", "--var", "S=sales", "--catalogue", "columns.csv")
    assert (result.returncode, result.stderr) == (0, "")
    assert SECRET not in result.stdout
    bad, good, ours, _ = json.loads(result.stdout)["files"]
    assert ["billiards_dwd.dwd_payment.pay_amount", "paid.pay_amount"] in ours["columns"]
    assert bad["unresolved"] == ["the file cannot be read: it is not well-formed XML, at line 1"]
    assert [good[key] for key in ("path", "reads", "writes", "columns", "unresolved")] == [
        "in/t.ktr",
        ["sales.s"],
        ["out"],
        [["sales.s.a", "out.a"]],
        [],
    ]
    assert len(load_scan(tmp_path / "home").jobs) == 4
    assert (tmp_path / "home").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["missing"], 2, "missing does not exist"),
        (["bad.ktr", "--same-database", "one"], 2, "NAME=NAME"),
        (["bad.ktr"], 1, "the file cannot be read"),
    ],
)
def test_mistakes(tmp_path, arguments, status, message):
    save(tmp_path, {"bad.ktr": b"\x00\x01\x02"})
    result = etl_scan(tmp_path, *arguments)
    assert result.returncode == status
    assert message in result.stdout + result.stderr


@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig", "utf-16"])
def test_encodings_whatever_the_file_declares(tmp_path, encoding):
    files = {
        "t.ktr": transformation(reading("select 金额 from 订单"), writing("汇总")),
        "x.sql": "-- 每日\r\ninsert into 汇总 (金额)\r\nselect 金额 from 订单",
    }
    found = summaries(tmp_path, {name: text.encode(encoding) for name, text in files.items()})
    assert [links(each) for each in found.values()] == [{"订单.金额>汇总.金额"}] * 2


def test_entities_are_not_expanded_and_oversized_files_not_read(tmp_path):
    doctype = f'<!DOCTYPE t [<!ENTITY e SYSTEM "{(tmp_path / "private.txt").as_uri()}">]>'
    entity = COPY.replace("?>", f"?>{doctype}").replace(">out</table>", ">&e;</table>")
    with (tmp_path / "huge.sql").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    found = summaries(tmp_path, {"private.txt": SECRET, "e.ktr": entity, "ok.ktr": COPY})
    assert "entities" in found["e.ktr"].unresolved[0]
    assert "over the limit" in found["huge.sql"].unresolved[0]
    assert found["ok.ktr"].writes == ["out"]
    assert SECRET not in str(found)


def test_no_password_is_copied_out(tmp_path):
    url = {
        "attribute": {"code": "CUSTOM_URL", "attribute": f"jdbc:mysql://u:{SECRET}@h/d?p={SECRET}"}
    }
    steps = (
        reading(
            f"select decrypt(a, '{SECRET}') as v, ${{DB_PASSWORD}} as w from s where b = '{SECRET}'"
        ),
        step("f", "Formula", formula={"field_name": "x", "formula_string": f'[v] & "{SECRET}"'}),
        step("web", "Rest", url=f"https://u:{SECRET}@example.invalid/a?key={SECRET}"),
        step("file", "TextFileOutput", file={"name": f"sftp://u:{SECRET}@example.invalid/a"}),
        writing(),
    )
    files = {
        "kettle.properties": f"DB_PASSWORD={SECRET}",
        "a.ktr": transformation(
            *steps, connection={**DB, "password": SECRET, "database": f"d?password={SECRET}"}
        ),
        "b.ktr": transformation(
            *steps, connection={"name": "db", "type": "GENERIC", "attributes": url}
        ),
        "c.sql": f"insert into o (a) select a from dblink('password={SECRET}', 'q') as t (a int); "
        f'insert into o (a, pwd) select a, 987654 from s where pwd = "{SECRET}"; ${SECRET}$ oops',
        "d.cpt": report("select a from s", sheet(bound("a"), formula(f'=A1 + "{SECRET}"'))),
    }
    result = scan(tmp_path, files)
    stored = msgspec.json.encode(result).decode()
    assert all(job.edges for job in result.jobs)
    assert SECRET not in stored
    assert "987654" not in stored


def stored_tables(folder, files, databases=None):
    save_scan(folder / "home", [folder], scan(folder, files, databases))
    jobs = load_scan(folder / "home").jobs
    return jobs, {
        table for job in jobs for table in (*job.reads, *job.writes) if table.name == "out"
    }


def test_connections_are_one_database_by_name_by_address_or_by_declaration(tmp_path):
    def reader(name, **connection):
        source = {**reading("select a from public.out"), "connection": name}
        return transformation(source, connection={**DB, "name": name, **connection})

    files = {"t.ktr": COPY, "r.cpt": report("select a from out"), "same.ktr": reader("other")}
    assert stored_tables(tmp_path, files)[1] == {Dataset("out", "public", "h/shop")}
    files["replica.ktr"] = reader("replica", server="h2")
    assert {table.database for table in stored_tables(tmp_path, files)[1]} == {"h/shop", "h2/shop"}
    declared = Databases(aliases_of([["Replica", "db"], ["db", "dw"]]))
    assert stored_tables(tmp_path, files, declared)[1] == {Dataset("out", "public", "dw")}


def test_a_script_of_no_known_database_is_not_joined_by_guess(tmp_path):
    (_, script), tables = stored_tables(tmp_path, {"t.ktr": COPY, "x.sql": "delete from out"})
    assert len(tables) == 2
    assert "may be the one in h/shop" in script.unresolved[0].reason


def test_scanning_a_folder_again_replaces_only_what_it_gave(tmp_path):
    home, first, second = tmp_path / "home", tmp_path / "etl", tmp_path / "etl2"
    save_scan(home, [first], scan(first, {"old.ktr": COPY}))
    save_scan(home, [second], scan(second, {"other.ktr": COPY}))
    (first / "old.ktr").unlink()
    save_scan(home, [first], scan(first, {"new.ktr": COPY}))
    assert [job.name for job in load_scan(home).jobs] == ["new", "other"]


def test_a_catalogue_can_be_ddl_and_a_bad_one_is_refused(tmp_path):
    save(tmp_path, {"ddl.sql": "create table d.s (a date, primary key (a))", "x.csv": "table\ns\n"})
    [column] = read_catalogue([tmp_path / "ddl.sql"])[Dataset("s", "d")]
    assert (column, column.type) == (Column("a"), "date")
    with pytest.raises(UsageError, match="lacks this column"):
        read_catalogue([tmp_path / "x.csv"])


def test_a_catalogue_can_be_all_of_information_schema_columns(tmp_path):
    (tmp_path / "c.csv").write_text(
        "TABLE_CATALOG,TABLE_SCHEMA,TABLE_NAME,COLUMN_NAME,ORDINAL_POSITION,IS_NULLABLE,DATA_TYPE\n"
        "def,shop,s,b,10,YES,int\ndef,old,s,z,1,NO,int\ndef,shop,s,a,9,NO,date\n"
    )
    catalogue = Catalogue(read_catalogue([tmp_path / "c.csv"]), lambda _: [Column("beneath")])
    columns = catalogue.columns(Dataset("s", database="h/shop"))
    assert [(each.name, each.type) for each in columns] == [("a", "date"), ("b", "int")]
    (tmp_path / "c.csv").write_text("table,column,ordinal_position\ns,a,\n")
    with pytest.raises(UsageError, match="not a whole number"):
        read_catalogue([tmp_path / "c.csv"])


def test_a_name_that_is_not_utf_8_is_listed_and_can_be_stored(tmp_path):
    name = os.fsdecode("订单.ktr".encode("gbk"))
    jobs, tables = stored_tables(tmp_path, {name: COPY, "t.ktr": COPY})
    assert ["not in UTF-8" in str(job.unresolved) for job in jobs] == [True, False]
    assert len(tables) == 1
