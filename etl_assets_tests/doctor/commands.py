"""Runs `etl doctor` and `etl rejects`, and finds things in their documents."""

import json

from etl_assets_tests.rig import CATALOG


def document(rig, command, status, **overrides):
    result = rig.etl(command, "--json", **overrides)
    assert result.returncode == status, result.stdout + result.stderr
    parsed = json.loads(result.stdout)
    assert parsed["ok"] == (status == 0)
    return parsed


def doctor(rig, status, **overrides):
    """Less the warning that backups share the database's disk, as all does in a test."""
    report = document(rig, "doctor", status, **overrides)
    if "warnings" in report:
        report["warnings"] = [it for it in report["warnings"] if it["kind"] != "backup_disk"]
    return report


def findings(report, kind):
    found = report["problems"] + report["warnings"] + report["notes"]
    return {it["table"]: it for it in found if it["kind"] == kind}


def seen(report, table):
    return next(it for it in report["endpoints"] if it["table"] == table)


def own_tables(rig):
    folder = rig.variables["etl_tables_dir"] = rig.home / "tables"
    (folder / "ods").mkdir(parents=True, exist_ok=True)
    return folder / "ods"


def own_copy(rig, table, old, new):
    text = CATALOG[table].file.read_text()
    assert old in text
    (own_tables(rig) / f"{table}.toml").write_text(text.replace(old, new))
