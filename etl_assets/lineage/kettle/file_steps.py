"""The steps that read and write files and web services."""

import posixpath

from etl_assets.lineage.kettle.field_steps import FIELD_NAMES
from etl_assets.lineage.kettle.step import Step, StepReader, added, only
from etl_assets.lineage.model import Dataset, Kind
from etl_assets.lineage.rows import Origin, Rows, stacked
from etl_assets.lineage.scan_secrets import without_login
from etl_assets.lineage.sql.holes import has_hole, spelled

INPUTS = (
    "AccessInput",
    "CsvInput",
    "ExcelInput",
    "FixedInput",
    "HadoopFileInputPlugin",
    "JsonInput",
    "ParallelGzipCsvInput",
    "PropertyInput",
    "TextFileInput",
    "TextFileInput2",
    "XBaseInput",
    "YamlInput",
    "getXMLData",
)
OUTPUTS = (
    "ExcelOutput",
    "HadoopFileOutputPlugin",
    "JsonOutput",
    "TextFileOutput",
    "TextFileOutputLegacy",
    "TypeExitExcelWriterStep",
    "XMLOutput",
)

# Fields that say where a row was found, and that no column of the file holds.
PLACE_FIELDS = (
    *("rownum_field", "include_field"),
    *("rownumfield", "filefield", "sheetfield", "sheetrownumfield"),
    *("shortFileFieldName", "pathFieldName", "lastModificationTimeFieldName"),
)


def _dataset(step: Step, location: str, kind: Kind = Kind.FILE) -> Dataset:
    name = without_login(step.run.fill(location).replace("\\", "/").removeprefix("file://"))
    if has_hole(name):
        step.run.findings.note(f"the name {name} depends on a variable that has no value here")
    return Dataset(spelled(name if "://" in name else posixpath.normpath(name)), kind=kind)


def _input(step: Step) -> Rows:
    names = step.texts(FIELD_NAMES)
    if step.is_on("IsInFields") and not step.is_on("IsAFile") and not step.is_on("readurl"):
        rows = step.rows()
        document = step.computed(rows, step.texts("valueField") + step.texts("XmlField"))
        return added(rows, ((name, document) for name in names))
    files = step.texts("file/name") + step.texts("filename") + step.texts("file_dbf")
    if step.inputs or not files:
        source = step.unknown("the name of its file comes from a field, at run time")
    else:
        source = stacked([step.run.findings.read(_dataset(step, file)) for file in files])
    fields = [(name, source.find(name)) for name in names]
    rows = added(step.rows().consulting(source), fields) if fields else source
    places = dict.fromkeys(map(step.text, PLACE_FIELDS), Origin(rule=step.rule))
    return added(rows, (each for each in places.items() if not rows.listed(each[0].lower())))


def _output(step: Step) -> Rows:
    rows, file = step.rows(), step.text("file/name")
    fields = [(name, rows.find(name)) for name in step.texts(FIELD_NAMES)]
    written = only(rows, fields) if fields else rows
    if step.text("operation_type") == "outputvalue":
        document = step.computed(written, (field.name for field in written.fields))
        return added(rows, [(step.text("outputValue"), document)])
    if not file or step.is_on("fileNameInField"):
        step.run.findings.note("the name of its file is not known until it runs")
    else:
        name = ".".join([file, *step.texts("file/extention")])
        step.run.findings.write(_dataset(step, name), written)
    return rows


def _web_service(step: Step) -> Rows:
    if step.is_on("urlInField") or not step.text("url"):
        reply = step.unknown("its URL comes from a field, at run time")
    else:
        reply = step.run.findings.read(_dataset(step, step.text("url"), Kind.ENDPOINT))
    names = (name for tag in ("name", "code") for name in step.texts(f"result/{tag}"))
    return added(step.rows().consulting(reply), ((name, reply.find(name)) for name in names))


FILE_SOURCES: dict[str, StepReader] = dict.fromkeys(INPUTS, _input)
FILE_READERS: dict[str, StepReader] = {
    **dict.fromkeys(OUTPUTS, _output),
    **dict.fromkeys(("HTTP", "HTTPPOST", "Rest"), _web_service),
}
