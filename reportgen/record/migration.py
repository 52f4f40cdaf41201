"""Brings a record that an earlier release stored up to today's format.

A migration changes how findings are stored, and never the findings. A new field that has a default
needs nothing here. One that must be worked out from other fields gets a line in `from_format_1`.
"""

from typing import Any

import msgspec

from reportgen.record import Record
from reportgen.record.format_1_challenges import CHALLENGES, add_words
from reportgen.record.scale import LEAST_SQUARES, glm_scale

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
