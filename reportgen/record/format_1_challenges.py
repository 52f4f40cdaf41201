"""The words for the challenges in a record of format 1, which stored only their names."""

from typing import Any

from reportgen.record.claims import ChallengeSummary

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
