"""Tell the columns that can be inputs from identifiers, dates, free text and a saved row index."""

import re

import numpy as np

from reportgen.inputs.tables import people
from reportgen.inputs.tables.meaning import meaning_of
from reportgen.inputs.tables.sampling import ColumnSample
from reportgen.inputs.tables.survey import KINDS

EMPTY = "an empty column"
_IDENTIFIER = "an identifier"

_INDEX_NAME = re.compile(
    r"|unnamed:? ?\d*(\.\d+)?|\.\.\.\d+|#|__index_level_\d+__|level_0"
    r"|(index|idx|no|nr|obs|observation|case|record|row ?_?(s|names?|n[or]|num|number|index)?)\.?",
    re.IGNORECASE,
)
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|identifier)$|^id[\W_])|[a-z](ID|Id)$"
    r"|(?i:^(ssn|e-?mail|(tele)?phone|mobile|(account|order|invoice|policy)[ _]?(no|nr|number))$)"
)
_FREE_TEXT_NAME = re.compile(r"(notes?|comments?|remarks?)", re.IGNORECASE)
_KEY_LIKE = re.compile(r"[A-Z]{2,}[-_]?\d+|[A-Za-z][-_]?\d{4,}")

_MOST_KEYS = 12  # With more levels than this, labels like PAT17 name individuals.
_FEW_LEVELS = 5
_MOST_LEVELS = 1_000
_LONG_LABEL = 30  # Characters. A longer label, or one of `_WORDS_IN_A_PHRASE` words, is a phrase.
_WORDS_IN_A_PHRASE = 4
_LATEST_FIRST_INDEX = 10  # A filtered frame has seldom lost more than its first ten rows.


def reason_to_leave_out(sample: ColumnSample) -> str | None:
    """Why the column is no input unless the user names it, or None if it is one."""
    survey = sample.survey
    if "unreadable" in survey.stored:
        return "not readable as numbers or labels"
    filled = survey.total(*KINDS)
    if not filled:
        return EMPTY
    meaning = meaning_of(survey)
    if meaning == "date" or 2 * survey.total("date", "period") > filled:
        return "a date"
    if meaning == "number":
        return _reason_for_numbers(sample)
    if meaning == "word":
        return _reason_for_labels(sample)
    return None


def is_row_index(sample: ColumnSample) -> bool:
    """Whether the name and the values both say that the column only counts the rows."""
    if not _INDEX_NAME.fullmatch(sample.name) or not sample.has_whole_numbers:
        return False
    values = sample.numbers
    distinct, steps = len(np.unique(values)), np.diff(values)
    unnamed = not sample.name or sample.name.lower().startswith(("unnamed", "_", "."))
    # Stacked frames repeat their index, but a `row` of a field trial repeats far more often.
    seldom_repeats = 4 * distinct > len(values)
    counts_up = len(steps) > 0 and np.median(steps) == 1 and (unnamed or seldom_repeats)
    shuffled = distinct == len(values) and (unnamed or np.ptp(values) == distinct - 1)
    filtered = values[0] <= _LATEST_FIRST_INDEX and (steps > 0).all()
    return bool(counts_up or shuffled or filtered)


def _reason_for_numbers(sample: ColumnSample) -> str | None:
    """Numbers are left out only when the name and the values both say so."""
    if is_row_index(sample):
        return "a saved row index"
    if people.numbers_identify_people(sample.name) and sample.has_whole_numbers:
        is_flag = bool(np.isin(sample.numbers, (0, 1)).all())
        return None if is_flag else _IDENTIFIER
    if _IDENTIFIER_NAME.search(sample.name) and sample.has_whole_numbers:
        is_flag = len(np.unique(sample.numbers)) <= 2  # Such as has_id.
        return None if is_flag else _IDENTIFIER
    return None


def _reason_for_labels(sample: ColumnSample) -> str | None:
    name, survey = sample.name, sample.survey
    labels = survey.labels
    levels, filled = len(labels), survey.total(*KINDS, "missing word")
    all_differ = levels == filled > 2
    varied = all_differ or levels > _MOST_LEVELS or levels > max(_FEW_LEVELS, filled / 2)
    wordy = 2 * sum(map(_is_phrase, labels)) > levels
    if varied and wordy:
        return "free text"
    if _FREE_TEXT_NAME.fullmatch(name) and (varied or wordy or levels > _FEW_LEVELS):
        return "free text"
    if varied or people.identifies_people(name, labels):
        return _IDENTIFIER
    if levels > _MOST_KEYS and all(map(_KEY_LIKE.fullmatch, labels)):
        return _IDENTIFIER
    if levels > 2 and _IDENTIFIER_NAME.search(name) and not survey.declared:
        return _IDENTIFIER
    return None


def _is_phrase(label: str) -> bool:
    return len(label) > _LONG_LABEL or label.count(" ") + 1 >= _WORDS_IN_A_PHRASE
