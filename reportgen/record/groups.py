"""Groups of terms that the data cannot tell apart, and what can be done about them."""

from typing import Literal

from msgspec import field

from reportgen.record.base import Estimate, Frozen


class Relation(Frozen, frozen=True):
    """subject = constant + Σ weight × column, exactly or nearly. Columns go by their labels."""

    subject: str
    constant: float
    weights: dict[str, float]
    r_squared: float
    residual_sd: float


class CrossTable(Frozen, frozen=True):
    """Rows in each pair of levels or, with `means`, a number's mean at each level."""

    row_term: str
    row_levels: tuple[str, ...]
    column_term: str
    column_levels: tuple[str, ...]
    cells: tuple[tuple[float | None, ...], ...]
    means: bool


class Equation(Frozen, frozen=True):
    """Other values for a group's coefficients that predict nearly the same."""

    coefficients: dict[str, float]
    r_squared: float | None
    typical_move: float  # Root mean square change of the linear predictor.
    fitted: bool


class PairRegion(Frozen, frozen=True):
    """The joint confidence ellipse of two coefficients, and R² along its long axis."""

    coefficients: tuple[str, str]
    estimates: tuple[float, float]
    errors: tuple[float, float]
    correlation: float
    radius: float
    trade: float  # The second's change when the first rises by 1 and the rest are refitted.
    r_squared_loss: float  # R² falls by this times the square of the first's change.


class Refit(Frozen, frozen=True):
    keeps: tuple[str, ...]
    estimates: tuple[Estimate, ...]
    r_squared: float | None
    adj_r_squared: float | None
    sse: float | None  # The deviance, or whatever loss the model's `Scale` names.


class Collection(Frozen, frozen=True):
    """New rows, typical in every other way, with one member `gap` above or below its usual value."""

    coefficient: str
    rows: int
    gap: float
    present_gap: float
    half_width: float
    present_half_width: float | None


class Remedy(Frozen, frozen=True):
    kind: Literal["keep_one", "combine", "drop", "report_group", "level_and_difference", "collect_rows"]
    refits: tuple[Refit, ...] = ()
    weights: dict[str, float] = field(default_factory=dict)  # Of each column in the average or difference.
    standardised: bool = False
    collection: Collection | None = None
    # Those that it chooses among, averages or drops. With none, the whole group.
    members: tuple[str, ...] = ()


class PredictionRisk(Frozen, frozen=True):
    """How errors grow when one member moves a standard deviation without its partners."""

    term: str
    mean_error_growth: float | None  # None when there is no prediction at all.
    new_row_error_growth: float | None


class MemberBlock(Frozen, frozen=True):
    """Members of a group that rise and fall as one. Their first principal component stands for them."""

    members: tuple[str, ...]
    # By coefficient: how far its column moves when the component rises by one standard deviation.
    steps: dict[str, float]
    share: float  # Of the members' variation, that the component carries.


class Group(Frozen, frozen=True):
    members: tuple[str, ...]
    exact: bool
    exact_relations: tuple[tuple[str, ...], ...]  # The members of each.
    set_aside: tuple[str, ...]
    relations: tuple[Relation, ...]
    tables: tuple[CrossTable, ...]
    equations: tuple[Equation, ...] = ()
    region: PairRegion | None = None
    parting: PredictionRisk | None = None
    remedies: tuple[Remedy, ...] = ()
    blocks: tuple[MemberBlock, ...] = ()
    # For each member set aside, those that predict it.
    partners: dict[str, tuple[str, ...]] = field(default_factory=dict)


class Suggestion(Frozen, frozen=True):
    """What the suggested formula leaves out, and what that costs on the audited rows."""

    drops: tuple[str, ...]
    still_overlapping: tuple[str, ...] = ()  # Terms that must be kept, and form a group even so.
    refit: Refit | None = None  # With the coefficients, by name, of the groups' members that stay.
    columns: int | None = None
    aic: float | None = None
    p_value: float | None = None  # Of the test that the dropped terms add nothing.
    typical_move: float | None = None  # Root mean square change of the linear predictor.


class Centring(Frozen, frozen=True):
    """A term whose overlap comes from its coding. Both VIFs are per column."""

    term: str
    raw: float
    centred: float


class Shrinkage(Frozen, frozen=True):
    """Ridge and principal components on standardised columns, for comparison only."""

    penalty: float
    components: int
    of_components: int
    ridge: dict[str, float]
    principal: dict[str, float]
