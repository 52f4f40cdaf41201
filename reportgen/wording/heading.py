"""What a report is called, and the facts under its title."""

from datetime import datetime

from reportgen.phrases import AFFIRMATIVE, counted, joined
from reportgen.wording.controls import control_names
from reportgen.wording.words import Words

LONGEST_TITLE_WITH_NAMES = 52  # Characters. A longer one counts its inputs instead.
MOST_LEVELS = 7  # Of an ordinal outcome, whose order decides every sign.
# Written out, because the names that `datetime` gives follow the machine's locale.
MONTHS = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]


def date(words: Words) -> str:
    """The day of the audit, such as "3 May 2024"."""
    created = datetime.fromisoformat(words.record.provenance.created)
    return f"{created.day} {MONTHS[created.month - 1]} {created.year}"


def title(words: Words) -> str:
    """The user's title, or else one that says what the model is for."""
    record = words.record
    if given := record.presentation.title or record.presentation.model_name:
        return given
    if not words.outcome:
        return "Inputs before any fit"
    # A bare column name is quoted, so that "bad" or "low" does not read as a word of the title.
    outcome = f"“{words.outcome}”" if words.outcome == record.model.outcome else words.outcome
    start = f"{'Predicting' if record.options.purpose == 'prediction' else 'Explaining'} {outcome} from"
    if record.model.no_rows:  # Its outcome may have no name.
        start = "Reported effects of"
    names = [words.input_of(claim) for claim in words.separate]
    with_names = f"{start} {joined(names)}"
    if names and len(with_names) <= LONGEST_TITLE_WITH_NAMES:
        return with_names
    return f"{start} {_inputs(words)}"


def facts(words: Words) -> list[tuple[str, str]]:
    """The name and the value of each fact. Every value can be understood without its name."""
    record, presentation = words.record, words.record.presentation
    model, rows = record.model, record.rows
    data = counted(rows.used, "row")
    if rows.observations != rows.used:
        data += f" for {rows.observations:,} observations"
    if rows.dropped:
        data += f" used, of {rows.used + rows.dropped:,}"
    version, levels = presentation.model_version, record.options.levels
    clusters = " and ".join(map(words.name, model.cluster_columns))
    found = {
        "Model": presentation.model_name if presentation.title else None,  # Otherwise it is the title.
        "Version": f"Version {version}" if version and version[0].isdigit() else version,
        "Fit": model.scale.model if model.outcome else None,
        "Event": f"event: {words.event}" if model.event and model.event.lower() not in AFFIRMATIVE else None,
        "Levels": f"levels: {' < '.join(levels)}" if 0 < len(levels) <= MOST_LEVELS else None,
        "Data": "no rows examined" if model.no_rows else data,
        **_counts(words),
        "Inputs": _inputs(words),
        "Controls": f"adjusted for {control_names(words)}" if record.controls.terms else None,
        "Errors": f"errors clustered by {clusters}" if clusters else None,
        "Author": presentation.author,
        "Date": date(words),
    }
    return [(name, value) for name, value in found.items() if value]


def model_kind(words: Words) -> str:
    """The kind of fit with its event, weights and errors, such as "Least squares; HC3 errors"."""
    model, options = words.record.model, words.record.options
    if model.outcome is None:
        return "None: inputs only"
    parts = [model.scale.model]
    if model.event:
        parts.append(f"event: {model.outcome} = {model.event}")
    if options.weights:
        parts.append(f"weighted by {options.weights}")
    covariance, _, detail = model.covariance.partition(":")
    if covariance == "cluster":
        first, *others = model.cluster_columns
        also = "".join(f" and by {name}" for name in others)
        parts.append(f"errors clustered by {first} ({model.clusters or 0:,} clusters){also}")
    elif covariance == "HAC":
        parts.append(f"HAC errors, {detail} lags")
    elif covariance not in ("classical", "unknown"):
        parts.append(f"{covariance} errors")
    return "; ".join(parts)


def _counts(words: Words) -> dict[str, str]:
    """Such as "76 events", for the kinds of model in which the rows alone do not show the evidence."""
    parameters = words.record.fit.parameters if words.record.fit else ()
    return {
        each.label: f"{each.value:,.0f} {each.label[0].lower()}{each.label[1:]}"
        for each in parameters
        if each.headline and each.value is not None
    }


def _inputs(words: Words) -> str:
    """Those that have a claim, as in the chart. A screen has no claims, and counts its terms."""
    return counted(len(words.separate) or len(words.record.terms), "input")
