"""From the record to SVG. Nothing is estimated here.

Most charts are one strip for each row. The rows' names stay in the page's own text, where they can
wrap, take any script, and move above the strip on a phone.
"""

from functools import cached_property

from reportgen.plotting.chart import Chart
from reportgen.plotting.clouds import clouds
from reportgen.plotting.coefficient_range import coefficient_range
from reportgen.plotting.correlations import correlations
from reportgen.plotting.curves import curves
from reportgen.plotting.effects import USUAL_ROOM, EffectCharts, effects
from reportgen.plotting.fit_comparison import fit_comparison
from reportgen.plotting.inflation import inflation
from reportgen.plotting.joint_region import Slider, joint_region, slider
from reportgen.record.groups import PairRegion
from reportgen.wording.words import Words


class Charts:
    """Each chart is drawn when a template first asks for it. None means that there is nothing to show."""

    def __init__(self, words: Words) -> None:
        self._words = words
        self._effects: dict[float, EffectCharts] = {}

    def effects(self, room: float = USUAL_ROOM) -> Chart | None:
        """Every input's effect on one scale, in at most this many points of height."""
        return self._effects_in(room).first

    def effects_continued(self, room: float = USUAL_ROOM) -> Chart | None:
        """The inputs that `effects` had no room for."""
        return self._effects_in(room).continued

    def _effects_in(self, room: float) -> EffectCharts:
        if room not in self._effects:
            self._effects[room] = effects(self._words, room)
        return self._effects[room]

    @cached_property
    def coefficient_range(self) -> Chart | None:
        """The coefficients whose sign changes when rows are left out, and how far they move."""
        return coefficient_range(self._words)

    @cached_property
    def fit_comparison(self) -> Chart | None:
        """The fit of the audited model beside that of others that a reader might choose."""
        return fit_comparison(self._words)

    @cached_property
    def correlations(self) -> Chart | None:
        """The terms' correlations."""
        return correlations(self._words)

    @cached_property
    def inflation(self) -> Chart | None:
        """Each high VIF."""
        return inflation(self._words)

    def of_check(self, check_id: str) -> Chart | None:
        """The chart that goes with a check, if it has one."""
        match check_id:
            case "pair_correlation":
                return self.correlations
            case "fit_comparison":
                return self.fit_comparison
            case "refit_stability":
                return self.coefficient_range
            case "variance_inflation":
                return self.inflation
        return None

    @cached_property
    def curves(self) -> list[Chart]:
        """The fitted shape of each input that has a curve."""
        return curves(self._words)

    def of_group(self, group: int) -> list[Chart]:
        """The pictures of the group with this index: its closest pairs' rows, then its joint region."""
        region = self.joint_region(group)
        return [*clouds(self._words, group), *([region] if region else [])]

    def joint_region(self, group: int) -> Chart | None:
        """The joint confidence region of the pair in the group with this index."""
        return joint_region(self._words, group)

    def slider(self, region: PairRegion) -> Slider:
        """What moves the dot in the chart of this region."""
        return slider(self._words, region)
