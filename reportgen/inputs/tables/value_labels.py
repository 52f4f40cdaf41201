"""Stored codes that stand for labels, as SAS, SPSS and Stata keep their categories."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from reportgen.inputs.tables import arrays
from reportgen.inputs.tables.cells import Cells, Texts, label_of
from reportgen.inputs.tables.spelling import clean_label

ValueLabels = Mapping[Any, str]
"""Stored code -> label. A code is a number or a short text."""


def labels_for_codes(used_codes: Collection[Any], declared: ValueLabels) -> ValueLabels | None:
    """A distinct label for each code in use, in the order of the codes.

    None if no more than half of the codes have a label: the column is then a measurement with a few
    labelled values, such as an age with "90 or more".
    """
    if 2 * sum(code in declared for code in used_codes) <= len(used_codes):
        return None
    labels = {code: clean_label(declared.get(code, "")) or label_of(code) for code in sorted(used_codes)}
    uses = Counter(labels.values())
    for code, label in labels.items():
        if uses[label] > 1:  # Two codes that share a label are still two categories.
            labels[code] = f"{label} ({label_of(code)})"
    return labels


def labelled_cells(stored_codes: Sequence[Any], labels: ValueLabels) -> Cells:
    """The cells as labels. A code that is not in `labels` is missing."""
    places = {code: place for place, code in enumerate(labels)}
    codes = np.array([places.get(code, -1) for code in stored_codes], np.int32)
    level_codes = {label: label_of(code) for code, label in labels.items()}
    texts = Texts(codes, arrays.strings(list(labels.values())), declared=True, level_codes=level_codes)
    return Cells(texts=texts)
