"""Tell the columns that can be inputs from identifiers, dates, free text and a saved row index."""

import re

import numpy as np

from reportgen.inputs.tables import numerals, people
from reportgen.inputs.tables.cells import Cells
from reportgen.inputs.tables.settling import meaning_of
from reportgen.inputs.tables.survey import KINDS, MOST_LABELS, Survey

EMPTY = "an empty column"
ROW_INDEX = "a saved row index"
_IDENTIFIER = "an identifier"

_INDEX_NAME = re.compile(
    r"|unnamed:? ?\d*(\.\d+)?|\.\.\.\d+|#|__index_level_\d+__|level_0"
    r"|(index|idx|no|nr|obs|observation|case|record|row ?_?(s|names?|n[or]|num|number|index)?)\.?",
    re.IGNORECASE,
)
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|identifier)$|^id[\W_])|[a-z](ID|Id)$"
    r"|(?i:^(ssn|e-?mail|(tele)?phone|mobile|(customer|client|account|order|invoice|policy|patient)["
    r" _]?(no|nr|number))$)"
)
_KEY_LIKE = re.compile(r"[A-Z]{2,}[-_]?\d+|[A-Za-z][-_]?\d{4,}")
_MOST_KEYS = 12  # With more levels than this, labels like PAT17 name individuals.
_FREE_TEXT_NAME = re.compile(r"(notes?|comments?|remarks?)", re.IGNORECASE)
_LONG_LABEL = 30


def reason_to_leave_out(name: str, cells: Cells) -> str | None:
    survey = Survey.of(cells)
    if "unreadable" in survey.stored:
        return "not readable as numbers or labels"
    filled = survey.total(*KINDS)
    if not filled:
        return EMPTY
    meaning = meaning_of(survey)
    if meaning == "date" or 2 * survey.total("date", "period") > filled:
        return "a date"
    if meaning == "number":
        return _numbers_reason(name, cells)
    return _labels_reason(name, survey) if meaning == "word" else None


def _numbers_reason(name: str, cells: Cells) -> str | None:
    """Numbers are left out only when the name and the values both say so."""
    is_index = _INDEX_NAME.fullmatch(name)
    if not is_index and not _IDENTIFIER_NAME.search(name) and not people.numbers_identify_people(name):
        return None
    values = (
        cells.typed if cells.texts is None else cells.as_floats(numerals.to_numbers(cells.texts.values, "."))
    )
    assert values is not None
    values = values[np.isfinite(values)]
    if not len(values) or (values != values.round()).any():
        return None
    distinct = len(np.unique(values))
    if not is_index:
        if people.numbers_identify_people(name):
            return None if np.isin(values, (0, 1)).all() else _IDENTIFIER
        return _IDENTIFIER if distinct > 2 else None  # has_id is a flag.
    unnamed = not name or name.lower().startswith(("unnamed", "_", "."))
    steps = np.diff(values)
    counts_up = len(steps) > 0 and np.median(steps) == 1 and (unnamed or 4 * distinct > len(values))
    shuffled = distinct == len(values) and (unnamed or np.ptp(values) == distinct - 1)
    filtered = values[0] <= 10 and (steps > 0).all()
    return ROW_INDEX if counts_up or shuffled or filtered else None


def _labels_reason(name: str, survey: Survey) -> str | None:
    labels, filled = survey.labels, survey.total(*KINDS, "missing word")
    varied = len(labels) > MOST_LABELS // 2 or len(labels) == filled > 2 or len(labels) > max(5, filled / 2)
    wordy = sum(len(label) > _LONG_LABEL or label.count(" ") >= 3 for label in labels) > len(labels) / 2
    if (_FREE_TEXT_NAME.fullmatch(name) and (varied or wordy or len(labels) > 5)) or (varied and wordy):
        return "free text"
    if people.identifies_people(name, labels):
        return _IDENTIFIER
    if all(map(_KEY_LIKE.fullmatch, labels)) and len(labels) > _MOST_KEYS:
        return _IDENTIFIER
    if varied or (_IDENTIFIER_NAME.search(name) and len(labels) > 2 and not survey.order):
        return _IDENTIFIER
    return None
