"""Compares the fields of sampled records with those that the table's file declares."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from etl_assets.doctor.candidates import Vacancy, assign
from etl_assets.doctor.fixes import SpecFile
from etl_assets.doctor.report import BLANK, Endpoint, Finding, Fix, Severity
from etl_assets.doctor.sample import Sample
from etl_assets.records.record import PROBLEM_AT
from etl_assets.tables.spec import Field

MOST_CANDIDATES = 3


def find_wrapper(sample: Sample) -> str | None:
    """The inner object that holds more of the declared fields than the record itself does."""
    declared = {field.source.lower() for field in sample.table.fields}

    def held(names: Iterable[str]) -> int:
        return len(declared & {name.lower() for name in names})

    content = sample.contents[0]
    inner = {name: held(value) for name, value in content.items() if isinstance(value, dict)}
    best = max(inner, key=inner.__getitem__, default=None)
    return best if best and inner[best] > held(content) else None


class FieldExam:
    """`first_names` are the fields of the first records that ODS stored, in lower case."""

    def __init__(
        self, sample: Sample, seen: Endpoint, file: SpecFile, first_names: frozenset[str]
    ) -> None:
        self._table = table = sample.table
        self._sample, self._seen, self._file, self._first_names = sample, seen, file, first_names
        self._contents = sample.contents
        sources = [field.source for field in table.fields]
        declared = {name.lower() for name in (*sources, table.site_field or "", *table.volatile)}
        names = {name for content in self._contents for name in content}
        seen.undeclared_fields = sorted(name for name in names if name.lower() not in declared)
        seen.new_fields = [
            name for name in seen.undeclared_fields if first_names and not self._used_to_come(name)
        ]
        self._vacancies = {it.source: it for it in self._expected() if it.records}
        seen.absent_fields = [name for name in self._vacancies if self._is_never_sent(name)]
        self._options = {
            name: vacancy.candidates(seen.undeclared_fields)
            for name, vacancy in self._vacancies.items()
        }
        self._renamed = assign(self._options)

    def findings(self) -> Iterator[Finding]:
        problems = self._sample.parser.columns(self._sample.records)[PROBLEM_AT]
        reasons = Counter(part for text in problems if text for part in str(text).split("; "))
        for field in self._table.fields:
            if field.source in self._vacancies:
                yield from self._absent(field)
                if field.required:
                    # What is left of that count are records in which it is there, but empty.
                    reasons[f"{field.source} is missing"] -= self._lacking(field.source)
        for reason, count in (+reasons).items():
            yield self._unreadable(reason, count)
        yield from self._absent_site_field()
        yield from self._absent_volatile()
        if new := [name for name in self._seen.new_fields if name not in self._renamed.values()]:
            message = f"New since the first load, and kept in the payloads: {', '.join(new)}."
            yield Finding("note", "new_fields", message)

    def _expected(self) -> Iterator[Vacancy]:
        table, new = self._table, self._seen.new_fields

        def lacking(source: str) -> list[dict[str, object]]:
            return [it for it in self._contents if source.lower() not in map(str.lower, it)]

        def replacements(source: str) -> list[str]:
            # A new field says nothing about one that never came.
            return new if self._used_to_come(source) else []

        for name in table.volatile:
            yield Vacancy(name, "integer", lacking(name), favoured=replacements(name))
        if table.site_field:
            halls = [record.asked_site_id for record in self._sample.records]
            naming_the_hall = [
                name
                for name in self._seen.undeclared_fields
                if [content.get(name) for content in self._contents] == halls
            ]
            yield Vacancy(
                table.site_field, "integer", lacking(table.site_field), False, naming_the_hall
            )
        for field in table.fields:
            favoured = replacements(field.source)
            if field.name == table.time:
                favoured = favoured or self._seen.window_fields
            is_key = field.name == table.key
            yield Vacancy(field.source, field.kind, lacking(field.source), is_key, favoured)

    def _absent(self, field: Field) -> Iterator[Finding]:
        source, new_name = field.source, self._renamed.get(field.source)
        used_to_come = self._used_to_come(source)
        formerly = (source, *field.formerly) if used_to_come else field.formerly
        fix = self._file.set_field(replace(field, source=new_name or BLANK, formerly=formerly))
        if field.required:
            yield self._finding("problem", "missing_field", source, "They are set aside.", fix)
        elif new_name or (used_to_come and self._is_never_sent(source)):
            is_sure = used_to_come and new_name in self._seen.new_fields
            effect = "It is optional, so it is read as empty, which can change figures silently."
            severity: Severity = "problem" if is_sure else "warning"
            yield self._finding(severity, "absent_field", source, effect, fix)

    def _absent_site_field(self) -> Iterator[Finding]:
        source = self._table.site_field or ""
        new_name = self._renamed.get(source)
        if new_name or (source in self._seen.absent_fields and self._used_to_come(source)):
            effect = "A record may be counted for the hall that was asked, not for its own."
            fix = self._file.set("site_field", new_name or BLANK)
            yield self._finding("warning", "absent_field", source, effect, fix)

    def _absent_volatile(self) -> Iterator[Finding]:
        names = [self._renamed.get(name, name) for name in self._table.volatile]
        for source in self._table.volatile:
            if source in self._renamed:
                effect = "Under another name, each change to it makes a needless version."
                fix = self._file.set("volatile", names)
                yield self._finding("warning", "absent_field", source, effect, fix)

    def _finding(
        self, severity: Severity, kind: str, source: str, effect: str, fix: Fix
    ) -> Finding:
        new_name = self._renamed.get(source)
        others = [it.name for it in self._options[source] if it.name not in self._renamed.values()]
        candidates = ([new_name] if new_name else []) + others
        message = (
            f"{source} is missing from {self._lacking(source)} of {len(self._contents)} sampled "
            f"records. {effect}"
        )
        if new_name:
            message += f" It may now be {new_name}: compare a record with the admin site."
        evidence = (f"{source} used to come.",) if self._used_to_come(source) else ()
        return Finding(
            severity,
            kind,
            message,
            field=source,
            candidates=tuple(candidates[:MOST_CANDIDATES]),
            evidence=evidence,
            fix=fix,
        )

    def _unreadable(self, reason: str, count: int) -> Finding:
        named = [it for it in self._table.fields if reason.startswith(f"{it.source} ")]
        message = (
            f"{reason} in {count} of {len(self._contents)} sampled records. They are set aside."
        )
        fix = None
        if named and 2 * count > len(self._contents):
            message += " As that is most of them, it is probably not the field that is meant."
            fix = self._file.set_field(replace(named[0], source=BLANK))
        else:
            message += " Correct them in the admin site; once loaded, `etl rejects` has their keys."
        field = named[0].source if named else None
        return Finding("problem", "unreadable_field", message, field=field, fix=fix)

    def _lacking(self, source: str) -> int:
        return len(self._vacancies[source].records)

    def _is_never_sent(self, source: str) -> bool:
        return self._lacking(source) == len(self._contents)

    def _used_to_come(self, name: str) -> bool:
        return name.lower() in self._first_names
