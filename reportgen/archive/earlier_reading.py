"""Tells data that an earlier release read differently from data that have been edited.

Either way the hash or the coefficients change. A difference in reading must show a sign of its own, and
every stored figure that it cannot have touched must still agree.
"""

import dataclasses
import re
import shutil
import tempfile
from dataclasses import dataclass
from os import PathLike, symlink
from pathlib import Path

from reportgen.archive.data_changes import same_named_columns
from reportgen.archive.fixed_figures import ROWS, fixed_mismatches
from reportgen.archive.recomputation import Recomputation, recompute
from reportgen.archive.stored import StoredReport
from reportgen.archive.tolerance import FigureComparer, Mismatch
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import parse_expression, quoted
from reportgen.phrases import listed
from reportgen.record import Record
from reportgen.record.checks import RefitStability

_IDENTIFYING_FIELDS = ("estimate", "se", "contrast")  # They tell a coefficient under any name.


@dataclass(frozen=True)
class OtherReading:
    """How today's release reads the data otherwise, and the stored figures that this cannot explain."""

    reason: str
    unexplained: list[Mismatch]
    hash_confirmed: bool  # Whether the data are known to be the same, to the last digit.


def find_other_reading(stored: StoredReport, fresh: Recomputation) -> OtherReading | None:
    """The difference in reading that lies between a stored record and a fresh one, if there is one."""
    record = stored.record
    if same_named_columns(record, fresh.record):
        return _other_event(record, fresh)
    return (
        _more_files(stored, fresh)
        or _recoded_columns(record, fresh.record)
        or _renamed_columns(record, fresh.record)
        or _reordered_levels(record, fresh)
    )


def _other_event(stored: Record, fresh: Recomputation) -> OtherReading | None:
    """The other label of a binary outcome counts as the event. A fit of the stored one checks the figures."""
    then, now = stored.model.event, fresh.record.model.event
    formula = fresh.job.formula
    if then is None or now is None or then == now or formula.outcome is None:
        return None
    try:
        mark = '"' if "'" in then else "'"
        outcome = parse_expression(f"I({quoted(formula.outcome.text)} == {mark}{then}{mark})", "outcome")
        job = dataclasses.replace(fresh.job, formula=dataclasses.replace(formula, outcome=outcome))
        refit = Recomputation.run(job, stored, fresh.given).record
    except ReportgenError:
        return None
    spelt_otherwise = ("model.formula", "model.outcome", "model.event")
    return OtherReading(
        f"The report takes {stored.model.outcome} = {then} as the event, and today's release takes {now}, so"
        " each effect has the opposite sign.",
        [each for each in fixed_mismatches(stored, refit) if each.where not in spelt_otherwise],
        hash_confirmed=same_named_columns(stored, fresh.record),
    )


def _more_files(stored: StoredReport, fresh: Recomputation) -> OtherReading | None:
    """The data are a folder, and the report's hash is that of its files outside plain sub-folders."""
    folder, record = fresh.given.source, stored.record
    if not isinstance(folder, str | PathLike) or not Path(folder).is_dir():
        return None
    if fresh.record.rows.used <= record.rows.used:
        return None
    with tempfile.TemporaryDirectory() as scratch:
        view = Path(scratch) / "data"
        try:
            shutil.copytree(Path(folder).absolute(), view, ignore=_plain_folders, copy_function=symlink)
            part = recompute(stored, dataclasses.replace(fresh.given, source=view)).record
        except OSError:  # Windows lets few users make links.
            reason = (
                "The folder gives more rows than the report had, and earlier releases left out sub-folders."
                " To check, verify against a copy without them."
            )
            return OtherReading(reason, [], hash_confirmed=False)
        except ReportgenError:
            return None
    if not same_named_columns(record, part):
        return None
    return OtherReading(
        f"The report was made without the files in sub-folders. Today's release reads them too, and uses"
        f" {fresh.record.rows.used:,} rows in place of {record.rows.used:,}.",
        fixed_mismatches(record, part),
        hash_confirmed=True,
    )


def _plain_folders(parent: str, names: list[str]) -> list[str]:
    """The sub-folders that are not partitions, as year=2024 is."""
    return [name for name in names if "=" not in name and Path(parent, name).is_dir()]


def _recoded_columns(stored: Record, fresh: Record) -> OtherReading | None:
    """Labels have become numbers, dates or fewer labels, and today's reader has a new note that says so."""
    if fresh.model.columns > stored.model.columns:
        return None
    new_notes = [note for note in fresh.data.decisions if note not in stored.data.decisions]
    recoded, reasons = set(), []
    for column in _coded_otherwise(stored, fresh):
        explanations = [note for note in new_notes if re.search(rf"(?<!\w){re.escape(column)}(?!\w)", note)]
        if explanations:
            recoded.add(column)
            reasons += [f"Today's release reads {column} differently.", *explanations]
    if not recoded:
        return None
    unexplained = _mismatches_apart_from(recoded, stored, fresh)
    return OtherReading(" ".join(reasons), unexplained, hash_confirmed=False)


def _coded_otherwise(stored: Record, fresh: Record) -> list[str]:
    """The columns that the stored record has as labels, and the fresh one with other levels or none."""
    then, now = _codings(stored), _codings(fresh)
    return [column for column in then if then[column] != now.get(column)]


def _codings(record: Record) -> dict[str, list[object]]:
    """For each column that was read as labels, what the record shows of its levels."""
    codings: dict[str, list[object]] = {}
    for name, term in record.terms.items():
        coefficients = [each for each, found in record.coefficients.items() if found.term == name]
        labels = [record.coefficients[each].label for each in coefficients]
        for column in term.inputs:
            if term.kind == "category" or any(f"{column}: " in label for label in labels):
                codings.setdefault(column, [term.df, coefficients])
    stability = record.check(RefitStability)
    if record.options.by and stability:
        codings.setdefault(record.options.by, [fit.level for fit in stability.by_fits])
    if record.model.clusters:
        codings.setdefault(record.model.covariance.removeprefix("cluster:"), [record.model.clusters])
    return codings


def _mismatches_apart_from(columns: set[str], stored: Record, fresh: Record) -> list[Mismatch]:
    """Compare the figures that do not involve these columns: the outcome's, and each other input's alone."""
    comparer = FigureComparer(fresh)
    found = comparer.field_mismatches("rows", stored.rows, fresh.rows, ROWS)
    found += comparer.mismatches("the outcome's variation", _null_deviance(stored), _null_deviance(fresh))
    untouched = [name for name, term in stored.terms.items() if columns.isdisjoint(term.inputs)]
    fields = ["spread", "solo", "solo_loo_min", "solo_loo_max"]
    if len(untouched) == len(stored.terms):  # The columns only group the rows.
        fields += ["estimate", "loo_min", "loo_max"]
    for name, coefficient in stored.coefficients.items():
        if coefficient.term in untouched:
            again = fresh.coefficients.get(name)
            found += comparer.field_mismatches(f"coefficients.{name}", coefficient, again, fields)
    return found


def _null_deviance(record: Record) -> float | None:
    """For least squares it is the total sum of squares, SSE / (1 - R²)."""
    fit = record.fit
    if fit is None or fit.perfect:
        return None
    if fit.sse is None or fit.r_squared is None or fit.r_squared == 1:
        return fit.null_deviance
    return fit.sse / (1 - fit.r_squared)


def _renamed_columns(stored: Record, fresh: Record) -> OtherReading | None:
    """A fitted object's columns are named by the release that takes it apart, and the hash covers names."""
    gone = [name for name in stored.coefficients if name not in fresh.coefficients]
    new = [name for name in fresh.coefficients if name not in stored.coefficients]
    if stored.model.source is None or not gone or len(gone) != len(new):
        return None
    comparer = FigureComparer(fresh)
    renamed = []
    for name, was in stored.coefficients.items():
        equals = [
            candidate
            for candidate in (new if name in gone else [name])
            if not comparer.field_mismatches(name, was, fresh.coefficients[candidate], _IDENTIFYING_FIELDS)
        ]
        if not equals:
            return None
        if name in gone:
            renamed.append(f"{name} is now {equals[0]}")
    reason = f"Today's release names the object's columns differently: {listed(renamed)}."
    return OtherReading(reason, [], hash_confirmed=False)


def _reordered_levels(stored: Record, fresh: Recomputation) -> OtherReading | None:
    """A Dask frame's levels can be in another order. That changes the hash, and not the fit."""
    if not type(fresh.given.source).__module__.startswith("dask"):
        return None
    if other_event := _other_event(stored, fresh):
        return other_event
    inputs = {name for term in stored.terms.values() for name in term.inputs}
    recoded = inputs.intersection(_coded_otherwise(stored, fresh.record))
    comparer = FigureComparer(fresh.record)
    if not recoded or comparer.field_mismatches("fit", stored.fit, fresh.record.fit, ["sse", "deviance"]):
        return None
    reason = f"Today's release puts the levels of {listed(sorted(recoded))} in another order."
    return OtherReading(reason, _mismatches_apart_from(recoded, stored, fresh.record), hash_confirmed=False)
