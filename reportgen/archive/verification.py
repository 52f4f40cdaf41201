"""Does a stored report follow from this data, and do its pages show what its record holds?"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from dataclasses import replace as replace_field
from itertools import zip_longest
from typing import Any

from msgspec.structs import replace

from reportgen import pipeline
from reportgen.archive.comparison import differences
from reportgen.archive.stored import StoredReport, read_pdf
from reportgen.errors import ReportgenError
from reportgen.inputs.job import Job, job_for
from reportgen.inputs.settings import is_settings_file, resolve
from reportgen.inputs.tables import is_table, table_from_bytes
from reportgen.inputs.tables.base import Reading
from reportgen.phrases import counted
from reportgen.record import Record
from reportgen.record.options import Options
from reportgen.rendering.environment import Templates
from reportgen.rendering.html import chart_renderer_name, render_html
from reportgen.rendering.pdf import render_pdf
from reportgen.rendering.printer import renderer_name
from reportgen.rendering.seal import DATA_NAME, digest, html_digest
from reportgen.resources import wording_fingerprint
from reportgen.wording.printable import printable_text

MOST_PRINTED = 200
READING = tuple(field.name for field in fields(Reading))


@dataclass(frozen=True)
class Verification:
    """True only if everything was compared, and nothing differs."""

    differences: tuple[str, ...]
    not_compared: tuple[str, ...]
    compared: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return not self.differences and not self.not_compared

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        verdict = (
            "The report follows from this data."
            if self.ok
            else "No difference was found, but the comparison is incomplete."
        )
        if self.differences:
            verdict = f"The report does not verify: {counted(len(self.differences), 'difference')}."
        more = len(self.differences) - MOST_PRINTED
        lines = [*self.differences[:MOST_PRINTED], *[f"and {more:,} more."] * (more > 0)]
        lines += [f"Not compared: {each}" for each in self.not_compared]
        lines += [f"Compared: {'; '.join(self.compared)}."] * bool(self.compared)
        caveat = (
            "This is not a signature: it does not vouch for the report's names, date or notes, or show who"
            " made it."
        )
        return "\n".join([verdict, *(f"  {printable_text(line)}" for line in lines), caveat])


def verify_report(
    stored: StoredReport,
    source: object,
    new_data: object,
    fitted_on: Mapping[str, Any],
    reading: Mapping[str, Any],
) -> Verification:
    if is_settings_file(source):
        files = resolve(source, {}).run
        source, new_data = files.data, files.new_data if new_data is None else new_data
    record, found, missed, compared = stored.record, list[str](), list[str](), list[str]()
    same_wording = record.provenance.versions.get("wording") == wording_fingerprint()
    if record.model.source and (source is None or is_table(source)):
        missed.append(
            f"the figures and verdicts, which came from a {record.model.source} object. Use"
            " reportgen.verify(report, model)."
        )
    elif source is None and stored.data is None:
        missed.append("the figures and verdicts, because the report carries no data. Give the data's file.")
    else:
        if record.provenance.new_data_hash is None and new_data is not None:
            raise ReportgenError("The report makes no claim about new rows, so leave out --new-data.")
        if record.provenance.new_data_hash and new_data is None:
            missed.append("the claim about new rows. Give them again with --new-data.")
        fresh = _recomputed(stored, source, new_data, fitted_on, reading)
        if missed:
            record = replace(
                record, claims=tuple(claim for claim in record.claims if claim.kind != "prediction")
            )
        found += differences(record, fresh, same_wording)
        compared.append("the data's hash, the verdicts and the figures")
    if stored.kind != "json":
        changed = list(_broken_seal(stored))
        compared.append("the pages with their digest")
        if not changed and not found and same_wording and _can_redraw(stored):
            changed += _redrawn_differences(stored)
            compared.append("the pages with the record")
        found = [*changed, *found]
    return Verification(tuple(found), tuple(missed), tuple(compared))


def _recomputed(
    stored: StoredReport,
    source: object,
    new_data: object,
    fitted_on: Mapping[str, Any],
    reading: Mapping[str, Any],
) -> Record:
    """The stored reading options suit the first file. If they do not suit this copy, it is read without."""
    record = stored.record
    if unknown := reading.keys() - set(READING):
        raise ReportgenError(
            f"verify uses the report's own options, so it takes no '{min(unknown)}'. Only"
            f" {', '.join(READING)} can change."
        )
    asked = resolve(None, reading).options
    given = {key: getattr(asked, key) for key in READING}
    as_stored = {key: given[key] or getattr(record.options, key) for key in READING}

    def compute(reading: Mapping[str, Any]) -> Record:
        job = _job(stored, source, replace(record.options, **reading), fitted_on)
        return pipeline.compute(job, record.presentation, source, new_data)

    if as_stored != given and not (isinstance(source, str) and source == "-"):
        with suppress(ReportgenError):
            if (fresh := compute(given)).provenance.data_hash == record.provenance.data_hash:
                return fresh
    return compute(as_stored)


def _job(stored: StoredReport, source: object, options: Options, fitted_on: Mapping[str, Any]) -> Job:
    record = stored.record
    # Inputs that were chosen automatically stay the same, whatever else this copy holds.
    if record.model.source is None and not options.formula:
        options = replace(
            options, inputs=tuple(name for term in record.terms.values() for name in term.inputs)
        )
    elif record.model.source is None and re.search(r"(?<![\w.])\.(?![\w.])", str(options.formula)):
        options = replace(options, formula=record.model.formula, offset=None)
    if source is None and stored.data is not None:
        job = job_for(table_from_bytes(stored.data, DATA_NAME), options)
    else:
        job = pipeline.job_from(source, options, fitted_on)
    # An object brings its own coefficients again. A table that was handed over is kept in the record.
    from_table = record.model.source is None or any(value.tolerance is not None for value in record.reported)
    return (
        replace_field(job, handover=replace_field(job.handover, reported=record.reported))
        if from_table
        else job
    )


def _broken_seal(stored: StoredReport) -> Iterator[str]:
    if stored.seal is None:
        yield "Pages: the digest that every report carries is missing, so the file has been rewritten."
        return
    if stored.seal.pages != stored.pages_digest:
        yield "Pages: they have changed since the report was made."
    if stored.seal.carried != digest(stored.carried):
        yield "Pages: the record or the data that they carry has changed since the report was made."
    for page in stored.marked_pages:
        yield f"Pages: page {page} has an annotation or a form field that was added later."


def _can_redraw(stored: StoredReport) -> bool:
    if stored.seal is None or stored.seal.custom_templates:
        return False
    try:
        return stored.seal.renderer == (chart_renderer_name() if stored.kind == "html" else renderer_name())
    except ReportgenError:  # No Pango here.
        return False


def _redrawn_differences(stored: StoredReport) -> Iterator[str]:
    stored.check_consistent()
    if stored.kind == "html":
        if html_digest(render_html(stored.record, Templates(), stored.data).decode()) != stored.pages_digest:
            yield "Pages: they do not show what the record holds."
        return
    redrawn = render_pdf(stored.record, Templates(), stored.data)
    if redrawn == stored.content:
        return
    texts = (
        ["".join(page.extract_text().split()) for page in read_pdf(pdf).pages]
        for pdf in (stored.content, redrawn)
    )
    for number, (shown, expected) in enumerate(zip_longest(*texts), start=1):
        if shown != expected:
            yield f"Pages: page {number} does not show what the record holds."
