"""`etl init`, `seed`, `archive` and `cutoff` as jobs. Their run config is the commands' flags."""

from pathlib import Path

import dagster as dg
import msgspec
from pydantic import Field

from etl_assets.archive.writer import write_archive
from etl_assets.errors import EtlError, UsageError
from etl_assets.files.seed_files import read_seed_folder
from etl_assets.operations.chosen_days import configured_days
from etl_assets.orchestration.jobs import ARCHIVE_JOB, CUTOFF_JOB
from etl_assets.orchestration.one_step_job import one_step_job
from etl_assets.project import Project
from etl_assets.quality.cutoff import cutoffs, earliest
from etl_assets.warehouse import seeding
from etl_assets.warehouse.known_ids import known_ids


class InitConfig(dg.Config):
    pass


class SeedConfig(dg.Config):
    folder: str = Field(default="", description="Each CSV there replaces its table.")
    example: bool = Field(default=False, description="Load the example rules, never over your own.")


class ArchiveConfig(dg.Config):
    folder: str = Field(description="A new folder, or an archive to finish.")
    start: str = Field(default="", description="The first business day. By default, the end.")
    end: str = Field(default="", description="The last one. By default, the last closed day.")
    pretty: bool = Field(default=False, description="Indent the JSON.")


class CutoffConfig(dg.Config):
    table: list[str] = Field(default=[], description="Only these tables.")


def command_jobs(project: Project) -> list[dg.JobDefinition]:
    inits = [_init_job(project, layer) for layer in ("ods", "dwd", "dws")]
    return [*inits, _seed_job(project), _archive_job(project), _cutoff_job(project)]


def _init_job(project: Project, layer: str) -> dg.JobDefinition:
    def init(context: dg.OpExecutionContext, _: InitConfig) -> None:
        # The warehouse resource has applied the table files by now, and logged what changed.
        names = [table.relation for table in project.catalog if table.layer == layer]
        context.add_output_metadata({"tables": names})

    # Dagster wants the names of steps to differ between jobs.
    init.__name__ = f"init_{layer}"
    about = f"Creates or migrates {layer.upper()}, and the other layers with it. Drops no table."
    return one_step_job(project, f"init_{layer}_schema", about, init, InitConfig)


def _seed_job(project: Project) -> dg.JobDefinition:
    def seed(context: dg.OpExecutionContext, config: SeedConfig) -> None:
        connection, catalog = context.resources.warehouse, project.catalog
        if bool(config.folder) == config.example:
            raise UsageError("Give exactly one of folder and example.")
        if config.example:
            lines = seeding.seed_example(connection, catalog)
        else:
            folder = _folder(config.folder)
            known = known_ids(connection, catalog, project.settings.site_ids)
            rules = read_seed_folder(catalog, folder, known)
            lines = seeding.seed(connection, catalog, rules, str(folder))
        context.log.info("\n".join(lines))

    about = "Loads pay rules and mappings from CSV files. The sensor then builds what they change."
    return one_step_job(project, "seed_dws_config", about, seed, SeedConfig, "extract")


def _archive_job(project: Project) -> dg.JobDefinition:
    def archive(context: dg.OpExecutionContext, config: ArchiveConfig) -> None:
        days = configured_days(project.settings, config.start, config.end)
        client, folder = context.resources.feiqiu, _folder(config.folder)
        manifest = write_archive(project, client, folder, days, pretty=config.pretty)
        troubles = "\n".join(f"{name}: {cause}" for name, cause in manifest.failures.items())
        if not manifest.complete:
            raise EtlError(troubles)
        if troubles:
            context.log.warning(troubles)
        context.add_output_metadata({"folder": str(folder), "days": str(days)})

    about = "Saves some days from the API as JSON pages."
    return one_step_job(
        project, ARCHIVE_JOB, about, archive, ArchiveConfig, "extract", calls_api=True
    )


def _cutoff_job(project: Project) -> dg.JobDefinition:
    def cutoff(context: dg.OpExecutionContext, config: CutoffConfig) -> None:
        every = cutoffs(context.resources.warehouse, project.settings, project.catalog)
        if unknown := set(config.table) - set(every):
            raise UsageError(f"There is no cutoff for {', '.join(sorted(unknown))}.")
        names = config.table or [name for name in every if not project.catalog[name].is_tickets]
        shown = [every[name] for name in names]
        context.add_output_metadata(
            {
                "cutoff": str(earliest(item.complete_through for item in shown)),
                "verified_through": str(earliest(item.verified_through for item in shown)),
                "tables": msgspec.to_builtins(shown),
            }
        )

    about = "Shows how far each table is complete and verified, and what it owes."
    return one_step_job(project, CUTOFF_JOB, about, cutoff, CutoffConfig)


def _folder(text: str) -> Path:
    folder = Path(text).expanduser()
    if not folder.is_absolute():
        raise UsageError(f"A run has no working folder, so give the whole path of {text}.")
    return folder.resolve()
