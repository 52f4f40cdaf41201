"""Does a stored report follow from this data, and do its pages show what its record holds?"""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import asdict, replace

from reportgen.archive.comparison import compare_same_method, data_changes, pair_claims
from reportgen.archive.earlier_method import compare_earlier_method
from reportgen.archive.pages import check_pages
from reportgen.archive.recomputation import GivenData, recompute
from reportgen.archive.result import Verification
from reportgen.archive.stored import StoredReport
from reportgen.errors import ReportgenError
from reportgen.inputs.job import reading_of
from reportgen.inputs.r import is_r_file
from reportgen.inputs.settings import RunOptions, is_settings_file, resolve, sources_named_in
from reportgen.inputs.tables import is_table
from reportgen.record import METHOD_VERSION, Record
from reportgen.record.base import is_from_r
from reportgen.record.checks import PopulationShift
from reportgen.resources import wording_fingerprint
from reportgen.wording.findings import with_decision
from reportgen.wording.statements import with_texts

# Are the sentences that a record keeps for its automatic claims those that its figures give?


def check_claim_texts(record: Record) -> Verification:
    """Word each claim again from a consistent record.

    Another release's words cannot be told from an edit. So they are no difference, and the sentence
    that the record supports is given in their place.
    """
    worded = with_texts(record).claims
    changed = [index for index, claim in enumerate(record.claims) if claim.text != worded[index].text]
    if not changed:
        return Verification(compared=("the claims' text with the record",) if record.claims else ())
    if record.provenance.versions.get("wording") == wording_fingerprint():
        differences = [
            f'Text: C{index + 1} reads "{record.claims[index].text}" in the report, and its figures give'
            f' "{worded[index].text}"'
            for index in changed
        ]
        return Verification(differences=tuple(differences))
    notes = ["The claims' text was not compared: it has another release's wording. This release would write:"]
    notes += [f"  C{index + 1}: {worded[index].text}" for index in changed]
    return Verification(notes=tuple(notes))


# Compares a report that had new data with an audit that was not given them again.


def compare_without_new_data(stored: Record, fresh: Record) -> Verification:
    """All that the new data had no part in. If they could change a verdict, that is only the hash."""
    if any(claim.new_sample and claim.new_sample.differs for claim in stored.claims):
        return Verification(
            tuple(data_changes(stored, fresh)),
            not_compared=("the figures and verdicts, some of which rest on the new data.",),
            compared=("the data's hash",),
        )
    claims = [
        replace(
            claim,
            new_sample=None,
            challenges=tuple(each for each in claim.challenges if each.name != "new_sample"),
        )
        for claim in stored.claims
    ]
    checks = {name: check for name, check in stored.checks.items() if not isinstance(check, PopulationShift)}
    return compare_same_method(
        replace(stored, claims=tuple(claims), checks=checks, accuracy=None, decision=fresh.decision), fresh
    )


# Does a stored report follow from this data, and do its pages show what its record holds?

__all__ = ["Verification", "verify_report"]
_NOT_REFITTED = "The baselines that came as fitted objects were taken at their stored figures."


def verify_report(
    stored: StoredReport, sources: RunOptions, fitted_on: Mapping[str, Any], reading: Mapping[str, Any]
) -> Verification:
    """Compare a report's record with its data, and its pages with its record.

    The data of `sources` are a table, an audit.toml or a fitted object, or None for those that the report
    carries. `fitted_on` holds the X, y and sample_weight that go with an estimator. `reading` holds options,
    such as `sheet`, that replace the stored ones.
    """
    result = _check_record(stored, _given_data(stored.record, sources, fitted_on, reading))
    if not result.differences:
        stored.check_consistent()
        result += check_claim_texts(stored.record)
    if stored.kind == "json":
        return result
    return check_pages(stored, redraw=not result.differences) + result


def _given_data(
    record: Record, sources: RunOptions, fitted_on: Mapping[str, Any], reading: Mapping[str, Any]
) -> GivenData:
    if is_settings_file(sources.data):
        typed = {
            name: value for name, value in asdict(sources).items() if value is not None and name != "data"
        }
        sources = replace(sources_named_in(sources.data), **typed)
    elif sources.reported is not None and sources.covariance is None:
        raise ReportgenError(
            "A report keeps its reported coefficients, so --reported goes only with --covariance."
        )
    source, model = sources.data, sources.model
    if is_from_r(record.model.source) and model is None and is_r_file(source):
        source, model = None, source
    if model is not None and not is_from_r(record.model.source):
        raise ReportgenError("The report is not of a model that R saved, so leave out --model.")
    return GivenData(
        source,
        sources.new_data,
        fitted_on,
        reading_of(resolve(None, reading).options),
        model,
        sources.covariance,
        None if sources.covariance is None else sources.reported,
    )


def _what_is_lacking(stored: StoredReport, given: GivenData) -> str | None:
    """Why the audit cannot be run again from what was given, if it cannot."""
    model = stored.record.model
    if is_from_r(model.source):
        had_data = stored.record.provenance.file_hashes.keys() >= {"data", "model"}
        if given.model is None or (had_data and given.source is None):
            return (
                "which came from a model that R saved. Give its file as --model, with any data that it had."
            )
    elif model.source:
        if given.source is None or is_table(given.source):
            return f"which came from a {model.source} object. Use reportgen.verify(report, model)."
    elif model.no_rows:
        if given.covariance is None:
            return "which came from coefficients and their covariance. Give --reported and --covariance."
    elif given.source is None and stored.data is None:
        return "because the report carries no data. Give the data's file."
    return None


def _check_record(stored: StoredReport, given: GivenData) -> Verification:
    record = stored.record
    if lacking := _what_is_lacking(stored, given):
        return _not_compared(f"the figures and verdicts, {lacking}")
    if record.provenance.new_data_hash is None and given.new_data is not None:
        raise ReportgenError("The report makes no claim about new rows, so leave out --new-data.")

    lacks_new_data = record.provenance.new_data_hash and given.new_data is None
    if record.method_version == METHOD_VERSION:
        compare = compare_without_new_data if lacks_new_data else compare_same_method
        fresh = recompute(stored, given).record
        if any(each.handed_over for each in record.specifications):
            result = compare(record, _with_handed_over(record, fresh)) + Verification(notes=(_NOT_REFITTED,))
        else:
            result = compare(record, fresh)
    else:
        result = compare_earlier_method(stored, given)
    if lacks_new_data:
        result += _not_compared("the claim about new rows. Give them again with --new-data.")
    return result


def _with_handed_over(stored: Record, fresh: Record) -> Record:
    """The fresh record with the stored figures of the baselines that came as objects. They come last."""
    last_refitted = 1 + len(fresh.specifications)
    pairs, _ = pair_claims(stored, fresh)
    kept = {
        id(pair.fresh): tuple(each for each in pair.stored.specifications if each.number > last_refitted)
        for pair in pairs
    }
    claims = (
        replace(each, specifications=each.specifications + kept.get(id(each), ())) for each in fresh.claims
    )
    handed_over = tuple(each for each in stored.specifications if each.handed_over)
    return with_decision(
        replace(fresh, claims=tuple(claims), specifications=fresh.specifications + handed_over)
    )


def _not_compared(what: str) -> Verification:
    return Verification(not_compared=(what,))
