"""Where a report came from: what was done to the data, what was not assessed, and how to verify it."""

from collections.abc import Iterator

from reportgen.phrases import agree, counted, joined, listed
from reportgen.record.base import is_from_r
from reportgen.record.model import RowCount
from reportgen.wording.heading import model_kind
from reportgen.wording.no_rows import untested
from reportgen.wording.words import Words

MOST_TOLD_IN_FULL = 3
BEYOND_ANY_AUDIT = (
    "Whether any association is causal.",
    "What no rule can see: an input that the model lacks, rows that are missing for a reason, and an input "
    "that is measured with error, which lends its effect to those that overlap with it.",
    "Accuracy on unseen data. Leaving rows out is a diagnostic here, and not a score.",
)


def data_decisions(words: Words) -> list[str]:
    """Sentences on the rows that were left out, the columns left out, and how the rest were read."""
    record = words.record
    sentences = []
    if record.rows.dropped:
        sentences.append(_dropped_rows(record.rows))
    columns_by_reason: dict[str, list[str]] = {}
    for name, reason in record.data.columns_left_out.items():
        columns_by_reason.setdefault(reason, []).append(name)
    for reason, names in columns_by_reason.items():
        sentences.append(f"Not taken as an input ({reason}): {', '.join(names)}.")
    return [*sentences, *record.data.decisions, *_structure(words)]


def _structure(words: Words) -> Iterator[str]:
    """What the audit found the rows and the columns to be."""
    structure, options = words.record.structure, words.record.options
    if structure.time and structure.time != options.time:
        yield f"The rows were placed in time by {structure.time}. The option --time can name another column."
    if units := [name for name in (structure.units, *structure.other_units) if name in structure.found]:
        yield (
            f"Rows with the same {listed(units, word='or')} may move together, so claims were also tried "
            "allowing for that. The option --by can name other units, and --independent can rule them out."
        )
    if structure.coordinates:
        yield f"The rows were placed on a map by {joined(structure.coordinates)}."
    if structure.copies:
        yield f"{structure.copies:,} of the rows repeat an earlier one, which is too many for chance."
    if structure.imputed:
        yield f"Gaps in {listed(structure.imputed)} appear to have been filled in before the fit."
    stored: dict[tuple[str, ...], list[str]] = {}
    for name, inputs in structure.one_input.items():
        stored.setdefault(inputs, []).append(name)
    if len(stored) > MOST_TOLD_IN_FULL:
        judged = joined([" × ".join(inputs) for inputs in stored])
        yield f"Each of these was judged as one input, though several columns hold it: {judged}."
        return
    for inputs, names in stored.items():
        yield f"Judged as part of {listed(inputs)}, and not as a separate input: {listed(names)}."


def _dropped_rows(rows: RowCount) -> str:
    reasons = [(f"with no {name}", count) for name, count in rows.missing.items()]
    if rows.zero_weight:
        reasons.append(("with a weight of zero", rows.zero_weight))
    reasons += rows.uninformative.items()
    were = agree(rows.dropped, "was", "were")
    text = f"Of {rows.used + rows.dropped:,} rows, {rows.dropped:,} {were} left out"
    if len(reasons) == 1:
        reason, _ = reasons[0]
        text += f", {reason}."
    else:
        text += f": {', '.join(f'{count:,} {reason}' for reason, count in reasons)}."
    if sum(count for _, count in reasons) > rows.dropped:
        text += " A row can count under more than one reason."
    return text


def not_assessed(words: Words) -> list[str]:
    """What the audit of a fit could not examine, and why."""
    record, options = words.record, words.record.options
    if record.fit is None:
        return ["Anything that needs an outcome."]
    if record.model.no_rows:
        return [untested(record), *BEYOND_ANY_AUDIT]
    sentences = []
    if options.independent:
        sentences.append("Units, patterns in time and repeated rows: the author says that there are none.")
    elif record.data.time_gaps:
        rows = counted(record.data.time_gaps, "audited row")
        sentences.append(
            f"Serial errors in order of {options.time}, which {rows} lack. The file’s order was used."
        )
    elif not (options.time or record.structure.time):
        sentences.append("Patterns in any order but that of the rows: no column of times was found or named.")
    skipped = (result for claim in record.claims for result in claim.challenges if result.skipped)
    sentences += dict.fromkeys(result.finding for result in skipped if result.finding)
    if not options.by:
        sentences.append("Separate fits for sites, seasons or other groups: none was asked for.")
    elif record.data.by_gaps:
        sentences.append(
            f"A separate fit for the {counted(record.data.by_gaps, 'row')} with no {options.by}."
        )
    return [*sentences, *BEYOND_ANY_AUDIT]


def provenance(words: Words) -> list[tuple[str, str]]:
    """The name and the value of each fact that someone needs to repeat or verify the audit."""
    record, origin = words.record, words.record.provenance
    versions = [f"{name} {version}" for name, version in origin.versions.items() if name != "wording"]
    lines = {
        "Formula": record.model.formula,
        "Fit": model_kind(words),
        "Audited from": f"a fitted object ({record.model.source})" if record.model.source else None,
        "Rows in order of": record.options.time,
        "Refitted by": record.options.by,
        "Frequency weights": record.options.freq_weights,
        "Data as used": origin.data_hash,
        "New data": origin.new_data_hash,
        "Made": f"{origin.created.replace('T', ' ').removesuffix('Z')} UTC, with {listed(versions, most=9)}",
        "To verify": _how_to_verify(words),
    }
    return [(name, value) for name, value in lines.items() if value]


def _how_to_verify(words: Words) -> str:
    model = words.record.model
    if is_from_r(model.source):
        given = "[DATA] --model FILE"
    elif model.source:
        return "reportgen.verify(report, model), in Python"
    else:
        given = "--reported FILE --covariance FILE" if model.no_rows else "DATA"
    new_data = " --new-data NEW_DATA" if words.record.provenance.new_data_hash else ""
    return f"reportgen verify REPORT {given}{new_data}"
