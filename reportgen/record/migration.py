"""Brings a record that an earlier release stored up to today's format.

A migration changes how findings are stored, and never the findings. A new field that has a default
needs nothing here. One that must be worked out from other fields gets a line in `from_format_1`.
"""

from typing import Any

import msgspec

from reportgen.record import Record
from reportgen.record.base import LEAST_SQUARES, glm_scale
from reportgen.record.claims import ChallengeSummary

# The words for the challenges in a record of format 1, which stored only their names.

CHALLENGES = (
    ChallengeSummary(
        "one_row", "any one row left out", "does not survive the loss of a single row", routine=True
    ),
    ChallengeSummary(
        "uneven_errors", "uneven errors (HC3)", "does not survive allowing for uneven errors", routine=True
    ),
    ChallengeSummary(
        "between_groups",
        "differences between named groups or clusters (the jackknife)",
        "does not hold from group to group",
    ),
    ChallengeSummary(
        "serial_errors",
        "a trend or serial correlation, where the rows show one",
        "does not survive allowing for a trend and serial correlation",
    ),
    ChallengeSummary(
        "many_tests",
        "the number of inputs tested (Benjamini–Hochberg)",
        "does not survive allowing for the number of inputs tested",
        routine=True,
    ),
)
_UNEXAMINED = {
    "own_covariance": "Serial errors beyond what the model’s own covariance allows for.",
    "sorted_file": "Serial errors in the rows’ order, which is by the outcome within groups.",
    "too_few_groups": "How a claim varies between the groups, which are too few.",
    "groups_agree": "How a claim varies between the groups, which are few, and agree within their errors.",
}


def add_words(result: dict[str, Any], record: dict[str, Any]) -> None:
    """Gives one challenge's result its condition, finding and mend, in place."""
    if result.get("skipped"):
        result["finding"] = _UNEXAMINED.get(result["skipped"], "")
        return
    result["condition"], mend = _condition_and_mend(result, record)
    if not result["held"]:
        result["mend"] = mend


def _condition_and_mend(result: dict[str, Any], record: dict[str, Any]) -> tuple[str, str]:
    options, row = record["options"], result.get("row")
    match result["name"]:
        case "one_row" if row:
            what = "one count of row" if options.get("freq_weights") else "row"
            return f"without {what} {row:,}", f"Check row {row:,}."
        case "one_row":
            return "with any one row left out", "Confirm the result on new data."
        case "uneven_errors":
            return "allowing for uneven errors (HC3)", "Report robust (HC3) errors."
        case "between_groups":
            groups = options.get("by") or record["model"]["covariance"].partition("cluster:")[2]
            return f"judged by how it varies from one {groups} to the next", f"Look at each {groups} alone."
        case "serial_errors":
            timed = options.get("time") and not record["data"]["time_gaps"]
            order = f"over {options['time']}" if timed else "in the rows’ order"
            return (
                f"allowing for a trend and serial correlation {order}",
                "Model the trend and the serial pattern.",
            )
    return f"allowing for the {result.get('tests')} inputs tested", "Confirm the result on new data."


# Brings a record that an earlier release stored up to today's format.

JsonObject = dict[str, Any]  # A record or a part of one, decoded and not yet validated.
NOT_A_RECORD = (msgspec.ValidationError, LookupError, TypeError, AttributeError)


def as_record(fields: JsonObject) -> Record:
    """The record in today's format. Fields that are no record raise one of `NOT_A_RECORD`."""
    if fields["format_version"] == 1:
        from_format_1(fields)
    return msgspec.convert(fields, Record)


def from_format_1(record: JsonObject) -> None:
    """Turn a record of format 1 into one of format 2, in place."""
    record["format_version"] = 2
    record["method_version"] = 1
    # Method 1 printed every level, whether or not its column identifies people.
    record["options"]["show_levels"] = _columns_with_levels(record)
    record["model"]["scale"] = _scale(record["model"])
    record["challenges"] = msgspec.to_builtins(CHALLENGES)
    for term in record["terms"].values():
        term["about"] = term["inputs"]
    for group in record["groups"]:  # It did not tell one exact relation from another.
        tied = [name for name in group["members"] if record["terms"][name]["vif"] is None]
        group["exact_relations"] = [tied or group["members"]] if group["exact"] else []
    for claim in record["claims"]:
        for result in claim.get("challenges", ()):
            add_words(result, record)


def _scale(model: JsonObject) -> JsonObject:
    if (model["family"], model["link"]) == ("gaussian", "identity"):
        return msgspec.to_builtins(LEAST_SQUARES)
    return msgspec.to_builtins(glm_scale(model["family"], model["link"], has_offset=bool(model["offset"])))


def _columns_with_levels(record: JsonObject) -> list[str]:
    """The model's factors, and the column that its rows were grouped by."""
    terms = record["terms"]
    columns = []
    for term in terms.values():
        if term["kind"] == "category":
            columns += term["inputs"]
    # A factor that is only in products shows in its coefficients' labels, as "region: North".
    for coefficient in record["coefficients"].values():
        if coefficient["term"] in terms:
            inputs = terms[coefficient["term"]]["inputs"]
            columns += [name for name in inputs if f"{name}: " in coefficient["label"]]
    if record["options"].get("by"):
        columns.append(record["options"]["by"])
    return list(dict.fromkeys(columns))
