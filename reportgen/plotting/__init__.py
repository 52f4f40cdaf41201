"""From the record to SVG. Nothing is computed here.

Most charts are one strip for each row. The rows' names stay in the page's own text, where they can
wrap, take any script, and move above the strip on a phone.
"""

from functools import cached_property

from reportgen.plotting.canvas import Chart
from reportgen.plotting.coefficient_range import coefficient_range
from reportgen.plotting.correlations import correlations
from reportgen.plotting.fit_comparison import fit_comparison
from reportgen.plotting.inflation import inflation
from reportgen.plotting.joint_region import joint_region
from reportgen.wording.words import Words


class Charts:
    """Each chart is drawn when a template first asks for it. None means that there is nothing to show."""

    def __init__(self, words: Words) -> None:
        self._words = words

    @cached_property
    def coefficient_range(self) -> Chart | None:
        """Each coefficient, and how far it moves when rows are left out."""
        return coefficient_range(self._words)

    @cached_property
    def fit_comparison(self) -> Chart | None:
        """The fit of the audited model beside that of smaller ones."""
        return fit_comparison(self._words)

    @cached_property
    def correlations(self) -> Chart | None:
        """The matrix of the terms' correlations."""
        return correlations(self._words)

    @cached_property
    def inflation(self) -> Chart | None:
        """Each term's VIF."""
        return inflation(self._words)

    def joint_region(self, group: int) -> Chart | None:
        """The joint confidence region of the pair in the group with this index."""
        return joint_region(self._words, group)
