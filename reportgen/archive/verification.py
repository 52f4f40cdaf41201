"""Does a stored report follow from this data, and do its pages show what its record holds?"""

from collections.abc import Mapping
from typing import Any

from reportgen.archive.claim_texts import check_claim_texts
from reportgen.archive.earlier_method import compare_earlier_method
from reportgen.archive.pages import check_pages
from reportgen.archive.recomputation import GivenData, recompute
from reportgen.archive.result import Verification
from reportgen.archive.same_method import compare_same_method
from reportgen.archive.stored import StoredReport
from reportgen.archive.without_new_data import compare_without_new_data
from reportgen.errors import ReportgenError
from reportgen.inputs.job import reading_of
from reportgen.inputs.settings import data_named_in, is_settings_file, resolve
from reportgen.inputs.tables import is_table
from reportgen.record import METHOD_VERSION

__all__ = ["Verification", "verify_report"]


def verify_report(
    stored: StoredReport,
    source: object,
    new_data: object,
    fitted_on: Mapping[str, Any],
    reading: Mapping[str, Any],
) -> Verification:
    """Compare a report's record with its data, and its pages with its record.

    `source` is a table, an audit.toml or a fitted object, or None for the data that the report carries.
    `fitted_on` holds the X, y and sample_weight that go with an estimator. `reading` holds options, such
    as `sheet`, that replace the stored ones.
    """
    result = _check_record(stored, _given_data(source, new_data, fitted_on, reading))
    if not result.differences:
        stored.check_consistent()
        result += check_claim_texts(stored.record)
    if stored.kind == "json":
        return result
    return check_pages(stored, redraw=not result.differences) + result


def _given_data(
    source: object, new_data: object, fitted_on: Mapping[str, Any], reading: Mapping[str, Any]
) -> GivenData:
    if is_settings_file(source):
        source, named_new_data = data_named_in(source)
        if new_data is None:
            new_data = named_new_data
    return GivenData(source, new_data, fitted_on, reading_of(resolve(None, reading).options))


def _check_record(stored: StoredReport, given: GivenData) -> Verification:
    record = stored.record
    if record.model.source and (given.source is None or is_table(given.source)):
        return _not_compared(
            f"the figures and verdicts, which came from a {record.model.source} object. Use"
            " reportgen.verify(report, model)."
        )
    if given.source is None and stored.data is None:
        return _not_compared(
            "the figures and verdicts, because the report carries no data. Give the data's file."
        )
    if record.provenance.new_data_hash is None and given.new_data is not None:
        raise ReportgenError("The report makes no claim about new rows, so leave out --new-data.")

    lacks_new_data = record.provenance.new_data_hash and given.new_data is None
    if record.method_version == METHOD_VERSION:
        compare = compare_without_new_data if lacks_new_data else compare_same_method
        result = compare(record, recompute(stored, given).record)
    else:
        result = compare_earlier_method(stored, given)
    if lacks_new_data:
        result += _not_compared("the claim about new rows. Give them again with --new-data.")
    return result


def _not_compared(what: str) -> Verification:
    return Verification(not_compared=(what,))
