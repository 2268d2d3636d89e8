"""What ODS holds that counts in no figure: unreadable records, and values with no meaning."""

from dataclasses import dataclass, field
from datetime import date

from etl_assets.doctor.fixes import SpecFile
from etl_assets.doctor.lookups import Code, Lookup, Rules, Use, lookups_of
from etl_assets.doctor.report import Fix
from etl_assets.doctor.stored import SetAside, Warehouse, read_only
from etl_assets.errors import EtlError
from etl_assets.project import Project
from etl_assets.warehouse.migrations import stored_version


@dataclass(frozen=True)
class Unreadable(SetAside):
    file: str
    copy_command: str | None


@dataclass(frozen=True)
class Unmapped:
    table: str
    field: str
    value: Code
    count: int
    site_ids: list[int]
    first_day: date
    last_day: date
    fix: Fix


@dataclass
class Rejects:
    set_aside: list[Unreadable] = field(default_factory=list)
    unmapped: list[Unmapped] = field(default_factory=list)


def find_rejects(project: Project) -> Rejects:
    settings, lookups = project.settings, lookups_of(project)
    with read_only(settings) as connection:
        if connection is None or not stored_version(connection):
            raise EtlError("There is no warehouse yet. `etl doctor` examines the API without one.")
        warehouse = Warehouse(connection, settings, project.catalog)
        if warehouse.outdated:
            names = ", ".join(warehouse.outdated)
            raise EtlError(f"The warehouse does not follow the files of {names}. Run `etl init`.")
        rejects, rules = Rejects(), warehouse.rules()
        for table in project.entities:
            file = SpecFile(table, settings.etl_tables_dir)
            rejects.set_aside += [
                Unreadable(**vars(group), file=file.path, copy_command=file.copy_command)
                for group in warehouse.set_aside(table)
            ]
        for lookup in lookups:
            unmapped = lookup.unmapped(warehouse.uses(lookup), rules)
            rejects.unmapped += [_summed(lookup, uses, rules) for uses in unmapped.values()]
    return rejects


def _summed(lookup: Lookup, uses: list[Use], rules: Rules) -> Unmapped:
    codes = uses[0].codes
    at = lookup.shown_at(codes)
    return Unmapped(
        table=lookup.table.name,
        field=lookup.fields[at].source,
        value=codes[at],
        count=sum(use.records for use in uses),
        site_ids=sorted({use.site_id for use in uses if use.site_id}),
        first_day=min(use.day for use in uses),
        last_day=max(use.day for use in uses),
        fix=lookup.fix([codes], rules),
    )
