"""Fields through Kettle's steps, hops, mappings and jobs."""

import pytest

from etl_assets_tests.lineage.scanning import (
    DB,
    job,
    links,
    named,
    reading,
    scan,
    step,
    summaries,
    transformation,
    writing,
)

SOURCE = reading("select a, b from s")
PASSED = "s.a>out.a s.b>out.b"
HERE = "${Internal.Entry.Current.Directory}"


def fields(*rows):
    return {"field": list(rows)}


def only_file(tmp_path, *steps, **options):
    return summaries(tmp_path, {"t.ktr": transformation(*steps, **options)})["t.ktr"]


@pytest.mark.parametrize(
    ("kind", "settings", "expected"),
    [
        ("FilterRows", {"compare": {"condition": {"leftvalue": "a"}}}, PASSED),
        (
            "SelectValues",
            {
                "fields": {
                    "field": [{"name": "A", "rename": "x"}, {"name": "a"}, {"name": "b"}],
                    "remove": {"name": "b"},
                    "meta": {"name": "x", "rename": "y"},
                }
            },
            "s.a>out.y s.a>out.a",
        ),
        (
            "Calculator",
            {
                "calculation": [
                    {"field_name": "k", "calc_type": "CONSTANT", "field_a": "b", "remove": "Y"},
                    {"field_name": "v", "calc_type": "ADD", "field_a": "a", "field_b": "k"},
                ]
            },
            f"{PASSED} s.a>out.v",
        ),
        (
            "Formula",
            {"formula": {"field_name": "v", "formula_string": 'IF([a]="[b]";1;0)'}},
            f"{PASSED} s.a>out.v",
        ),
        (
            "Janino",
            {"formula": {"formula_string": "Math.abs(a)", "replace_field": "b"}},
            "s.a>out.a s.a>out.b",
        ),
        ("ValueMapper", {"field_to_use": "a", "target_field": "b"}, f"{PASSED} s.a>out.b_1"),
        ("StringCut", {"fields": fields({"in_stream_name": "a"})}, PASSED),
        (
            "SetValueField",
            {"fields": fields({"name": "a", "replaceby": "b"})},
            "s.b>out.a s.b>out.b",
        ),
        ("SetValueConstant", {"fields": named("a")}, "s.b>out.b"),
        ("FieldSplitter", {"splitfield": "a", "fields": named("x")}, "s.b>out.b s.a>out.x"),
        (
            "ConcatFields",
            {
                "fields": named("a", "b"),
                "ConcatFields": {"targetFieldName": "v", "removeSelectedFields": "Y"},
            },
            "s.a>out.v s.b>out.v",
        ),
        (
            "GroupBy",
            {"group": named("a"), "fields": fields({"aggregate": "v", "subject": "b"})},
            "s.a>out.a s.b>out.v",
        ),
        (
            "Denormaliser",
            {"key_field": "a", "fields": fields({"field_name": "b", "target_name": "v"})},
            "s.b>out.v",
        ),
        (
            "Normaliser",
            {"typefield": "t", "fields": fields(*({"name": n, "norm": "v"} for n in "ab"))},
            "s.a>out.v s.b>out.v",
        ),
        (
            "ScriptValueMod",
            {
                "jsScripts": {
                    "jsScript": {
                        "jsScript_script": "var t = trim(a) // b\nvar x = t + 'b'; var y = 0;\n"
                        "if (b > 1) {\n y = 1\n}"
                    }
                },
                "fields": named("x", "y"),
            },
            f"{PASSED} s.a>out.x s.b>out.y",
        ),
        (
            "DBLookup",
            {
                "lookup": {
                    "table": "d",
                    "key": {"name": "a", "field": "id"},
                    "value": {"name": "label", "rename": "v"},
                }
            },
            f"{PASSED} d.label>out.v",
        ),
        (
            "DBJoin",
            {
                "sql": "select x, ? as y from d where id = ? and z <> '?'",
                "parameter": named("b", "a"),
            },
            f"{PASSED} d.x>out.x s.b>out.y",
        ),
        (
            "DimensionLookup",
            {
                "table": "d",
                "update": "N",
                "fields": {"field": {"name": "v", "lookup": "label"}, "return": {"name": "id"}},
            },
            f"{PASSED} d.label>out.v d.id>out.id",
        ),
        (
            "DimensionLookup",
            {
                "table": "d",
                "update": "Y",
                "fields": {
                    "key": {"name": "a", "lookup": "code"},
                    "field": {"name": "b", "lookup": "label"},
                    "return": {"name": "id", "rename": "d_id"},
                },
            },
            f"{PASSED} s.a>d.code s.b>d.label d.id>out.d_id",
        ),
        (
            "InsertUpdate",
            {
                "lookup": {
                    "schema": "dw",
                    "table": "d",
                    "key": {"name": "a", "field": "id"},
                    "value": {"name": "label", "rename": "b"},
                }
            },
            f"{PASSED} s.b>dw.d.label",
        ),
        (
            "PGBulkLoader",
            {"table": "d", "mapping": {"stream_name": "label", "field_name": "b"}},
            f"{PASSED} s.b>d.label",
        ),
        (
            "ExecSQL",
            {
                "execute_each_row": "Y",
                "sql": "update d set label = '?' where id = ?",
                "arguments": {"argument": [{"name": "b"}, {"name": "a"}]},
            },
            f"{PASSED} s.b>d.label",
        ),
        ("TableInput", {"lookup": "in", "sql": "select ? as v from d where id = ?"}, "s.a>out.v"),
        (
            "TextFileOutput",
            {"file": {"name": "/x/a", "extention": "csv"}, "fields": named("b")},
            f"{PASSED} s.b>/x/a.csv.b",
        ),
    ],
)
def test_a_step(tmp_path, kind, settings, expected):
    found = only_file(tmp_path, SOURCE, step("mid", kind, **settings), writing())
    assert (links(found), found.unresolved) == (set(expected.split()), [])


@pytest.mark.parametrize(
    ("middle", "expected"),
    [
        (step("mid", "MergeJoin", step1="in", step2="two"), f"{PASSED} u.a>out.a_1 u.c>out.c"),
        (
            step(
                "mid", "StreamLookup", from_="two", lookup={"value": {"name": "c", "rename": "v"}}
            ),
            f"{PASSED} u.c>out.v",
        ),
        (step("mid", "Dummy"), f"{PASSED} u.a>out.a u.c>out.b"),
    ],
)
def test_two_streams(tmp_path, middle, expected):
    steps = writing(), middle, reading("select a, c from u", "two"), SOURCE
    assert links(only_file(tmp_path, *steps, hops="in>mid two>mid mid>out")) == set(
        expected.split()
    )


def test_only_what_would_run_counts(tmp_path):
    steps = [SOURCE, writing(), reading("select a from off", "off"), step("mid", "Dummy")]
    steps += [writing("starved", "starved"), step("alone", "ExecSQL", sql="truncate table lone")]
    found = only_file(tmp_path, *steps, hops="in>out off/mid mid>starved")
    assert (found.reads, found.writes) == (["s"], ["lone", "out"])


def test_an_error_hop_carries_the_incoming_fields(tmp_path):
    steps = SOURCE, step("mid", "SelectValues", fields=named("a")), writing(), writing("bad", "bad")
    error = {"error": {"source_step": "mid", "target_step": "bad", "is_enabled": "Y"}}
    found = only_file(tmp_path, *steps, hops="in>mid mid>out mid>bad", step_error_handling=error)
    assert links(found) == {"s.a>out.a", "s.a>bad.a", "s.b>bad.b"}


def test_an_unknown_step_is_listed_and_its_fields_are_not_credited_to_a_star(tmp_path):
    steps = (
        reading("select * from s"),
        step("mid", "Plugin"),
        step("pick", "SelectValues", fields=named("a")),
    )
    found = only_file(tmp_path, *steps, writing())
    assert (found.writes, found.columns) == (["out"], [])
    assert found.unresolved[0] == "step mid: steps of the type Plugin are not traced"


def test_a_mapping_renames_on_the_way_in_and_out(tmp_path):
    mappings = {
        "input": {"mapping": {"connector": {"parent": "a", "child": "x"}, "rename_on_output": "Y"}},
        "output": {"mapping": {"connector": {"parent": "y", "child": "v"}}},
    }
    caller = step("mid", "Mapping", filename=f"{HERE}/lib/m.ktr", mappings=mappings)
    inner = step("map", "ValueMapper", field_to_use="x", target_field="y")
    files = {
        "t.ktr": transformation(SOURCE, caller, writing()),
        "lib/m.ktr": transformation(step("i", "MappingInput"), inner, step("o", "MappingOutput")),
    }
    found = summaries(tmp_path, files)
    assert links(found["t.ktr"]) == {*PASSED.split(), "s.a>out.v"}
    assert found["t.ktr"].calls == [str(tmp_path / "lib/m.ktr")]
    assert found["lib/m.ktr"].unresolved == []


def test_a_job_passes_parameters_and_result_rows_and_skips_disabled_hops(tmp_path):
    def loading(name, table):
        given = {"parameter": {"name": "TABLE", "value": table}}
        return step(name, "TRANS", filename=f"{HERE}/load.ktr", parameters=given)

    default = {"parameters": {"parameter": {"name": "TABLE", "default_value": "trial"}}}
    files = {
        "all.kjb": job(
            step("get", "TRANS", filename="get.ktr"),
            loading("one", "first"),
            loading("two", "${SECOND}"),
            step("sql", "SQL", sqlfromfile="T", sqlfilename=f"{HERE}/clear.txt"),
            step("dead", "SQL", sql="delete from never"),
            hops="start>get get>one one>two two>sql sql>one sql/dead",
        ),
        ".kettle/kettle.properties": "# SECOND=no\nSECOND = \\u4e8c\n",
        "clear.txt": "delete from log",
        "get.ktr": transformation(SOURCE, step("keep", "RowsToResult")),
        "load.ktr": transformation(
            step("in", "RowsFromResult", fields=named("a")), writing("${TABLE}"), info=default
        ),
    }
    found = summaries(tmp_path, files)
    assert links(found["load.ktr"]) == {"s.a>first.a", "s.a>二.a"}
    assert (found["all.kjb"].writes, found["all.kjb"].unresolved) == (["log"], [])
    assert found["all.kjb"].calls == [str(tmp_path / "get.ktr"), str(tmp_path / "load.ktr")]


def test_a_variable_set_at_run_time_hides_its_default_until_the_user_gives_it(tmp_path):
    setting = step("set", "SetVariable", fields=fields({"variable_name": "T"}))
    default = {"parameters": {"parameter": {"name": "T", "default_value": "trial"}}}
    files = {
        "j.kjb": job(*(step(name, "TRANS", filename=f"{name}.ktr") for name in ("set", "use"))),
        "set.ktr": transformation(SOURCE, setting),
        "use.ktr": transformation(SOURCE, writing("%%T%%"), info=default),
    }
    unknown = summaries(tmp_path, files)["use.ktr"]
    assert unknown.writes == []
    assert "${T} depends on a variable" in unknown.unresolved[0]
    assert summaries(tmp_path, files, T="real")["use.ktr"].writes == ["real"]


def test_calls_that_loop_or_name_another_disk(tmp_path):
    files = {
        "j.kjb": job(
            step("self", "JOB", filename="j.kjb"),
            step("moved", "TRANS", filename="D:\\etl\\b\\t.ktr"),
            step("gone", "TRANS", filename=f"{HERE}/b/other.ktr"),
        ),
        **dict.fromkeys(("a/t.ktr", "b/t.ktr", "a/other.ktr"), transformation(SOURCE)),
    }
    found = summaries(tmp_path, files)["j.kjb"]
    assert found.calls == [str(tmp_path / "j.kjb"), str(tmp_path / "b/t.ktr")]
    assert "is read instead" in found.unresolved[0]
    assert "other.ktr is not found" in found.unresolved[1]


@pytest.mark.parametrize(
    ("connection", "beside", "database"),
    [
        ({**DB, "port": "6543"}, {}, "h:6543/shop"),
        ({**DB, "server": "${HOST}"}, {}, "db"),
        ({**DB, "server": "${HOST}"}, {"kettle.properties": "HOST=big"}, "big/shop"),
        (
            {"name": "db", "access": "JNDI", "database": "main"},
            {"simple-jndi/jdbc.properties": "main/url=jdbc:sqlserver://ms:1433;databaseName=Pos"},
            "ms/pos",
        ),
        (
            [],
            {
                "shared.xml": "<sharedobjects><connection><name>db</name><server>far</server>"
                "<database>x</database></connection></sharedobjects>"
            },
            "far/x",
        ),
    ],
)
def test_a_connection_leads_to_a_database(tmp_path, connection, beside, database):
    files = {"jobs/t.ktr": transformation(SOURCE, connection=connection), **beside}
    [found] = scan(tmp_path, files).jobs
    assert [table.database for table in found.reads] == [database]


@pytest.mark.parametrize(
    ("script", "sources"),
    [
        ("var o = {k: a, n: {m: b}}; o.z = c; var x = JSON.stringify(o)", "a b c"),
        ("var when = new Date(); when.setTime(a); var x = when.getDay()", "a"),
        (r"var x = a.replace(/['\s]/g, '') + b / c", "a b c"),
    ],
)
def test_scripts_with_objects_and_patterns(tmp_path, script, sources):
    code = step("js", "ScriptValueMod", script=script, fields=named("x"))
    file = transformation(reading("select * from s"), code, writing())
    found = summaries(tmp_path, {"t.ktr": file})["t.ktr"]
    assert links(found) == {f"s.{name}>out.x" for name in sources.split()}


def test_the_second_field_of_a_name_is_numbered(tmp_path):
    join = step("j", "MergeJoin", step1="l", step2="r", keys_1={"key": "k"}, keys_2={"key": "k"})
    right = reading("select u.k, u.n, v.n, max(u.z) from u, v", "r")
    file = transformation(
        reading("select * from s", "l"), right, join, writing(), hops="l>j r>j j>out"
    )
    found = summaries(tmp_path, {"t.ktr": file})["t.ktr"]
    assert links(found) == {"s.k>out.k", "u.k>out.k_1", "u.n>out.n", "v.n>out.n_1"}
    assert "it has no alias" in str(found.unresolved)


def test_a_procedure_is_called_even_if_no_rows_reach_it(tmp_path):
    file = transformation(step("call", "DBProc", procedure="refresh"))
    assert summaries(tmp_path, {"t.ktr": file})["t.ktr"].other_reads == ["refresh"]


def test_the_row_number_of_a_file_is_a_constant(tmp_path):
    sheet = step("in", "ExcelInput", file={"name": "a.xls"}, fields=named("a"), rownumfield="n")
    file = transformation(sheet, step("sort", "SortRows", fields=named("n")), writing())
    found = summaries(tmp_path, {"t.ktr": file})["t.ktr"]
    assert (links(found), found.unresolved) == ({"a.xls.a>out.a"}, [])
