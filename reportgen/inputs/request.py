"""Which columns an audit needs from a table, and in what role."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import Expression
from reportgen.inputs.formula.terms import Formula
from reportgen.inputs.tables.base import Role, Wanted
from reportgen.record.options import Options

MAX_LAGS = 1_000
# One name or two. A name that holds a comma is in backticks.
_CLUSTER_COLUMNS = re.compile(r"(`[^`]+`|[^,`]+)(?: *, *(`[^`]+`|[^,`]+))?")


@dataclass(frozen=True)
class Covariance:
    """How standard errors are estimated. `str()` gives the value of --cov."""

    kind: Literal["classical", "HC0", "HC1", "HC2", "HC3", "cluster", "HAC", "survey"] = "classical"
    columns: tuple[str, ...] = ()  # Those of the clusters.
    lags: int = 0
    strata: str | None = None  # Of a survey.
    psu: str | None = None

    @staticmethod
    def of(options: Options) -> "Covariance":
        """A survey's design sets its own."""
        if not (options.sampling_weights or options.strata or options.psu):
            return Covariance.parse(options.cov)
        if options.weights or options.freq_weights or Covariance.parse(options.cov).kind != "classical":
            raise ReportgenError(
                "A survey's design sets its weights and its errors, so leave out --weights, --freq-weights"
                " and --cov. Its weights go in --sampling-weights, and its clusters in --psu."
            )
        return Covariance("survey", strata=options.strata, psu=options.psu)

    @property
    def groupings(self) -> tuple[str, ...]:
        """All the columns that it needs."""
        return (*self.columns, *filter(None, (self.strata, self.psu)))

    @property
    def has_units(self) -> bool:
        """Whether it says which rows move together, so that nothing is read into the file's order."""
        return self.kind in ("cluster", "survey")

    @property
    def column(self) -> str | None:
        """The first column of clusters, whose levels are taken to be the units."""
        return self.columns[0] if self.columns else None

    @staticmethod
    def parse(text: str) -> "Covariance":
        """From the value of --cov."""
        kind, _, detail = (piece.strip() for piece in text.partition(":"))
        match kind.upper():
            case "CLASSICAL" if not detail:
                return Covariance()
            case "HC0" | "HC1" | "HC2" | "HC3" as name if not detail:
                return Covariance(name)
            case "CLUSTER" if found := _CLUSTER_COLUMNS.fullmatch(detail):
                names = (name.strip().strip("`") for name in found.groups() if name)
                return Covariance("cluster", columns=tuple(dict.fromkeys(names)))
            case "HAC" if re.fullmatch("[0-9]{1,4}", detail) and int(detail) <= MAX_LAGS:
                return Covariance("HAC", lags=int(detail))
        raise ReportgenError(
            f"--cov '{text}' is not known. Use classical, HC0 to HC3, cluster:COLUMN, "
            f"cluster:COLUMN,COLUMN, or HAC:LAGS with 0 to {MAX_LAGS:,} lags."
        )

    def __str__(self) -> str:
        names = ",".join(f"`{name}`" if "," in name else name for name in self.columns)
        detail = {"cluster": f":{names}", "HAC": f":{self.lags}"}
        return self.kind + detail.get(self.kind, "")


@dataclass(frozen=True)
class Request:
    """Columns go by keys. A key is the column's name, unless one column is read in two roles."""

    wanted: Mapping[str, Wanted]
    required: tuple[str, ...]  # A gap in one of these drops the row.
    weights: str | None = None
    freq_weights: str | None = None
    by: str | None = None
    time_key: str | None = None
    # Columns that nobody named, which are read only to find the rows' structure. The hash leaves them out.
    examined: Mapping[str, Wanted] = field(default_factory=dict)

    @property
    def weight_columns(self) -> tuple[str, ...]:
        return tuple(name for name in (self.weights, self.freq_weights) if name)

    def label_key(self, name: str) -> str:
        key = _second_key(name, Role.CATEGORY)
        return key if key in self.wanted else name

    def keys_of(self, formula: Formula) -> tuple[str, ...]:
        uses = formula_uses(formula)
        return tuple({self.label_key(name) if role is Role.CATEGORY else name: None for name, role in uses})

    def name(self, key: str) -> str:
        return (self.wanted.get(key) or self.examined[key]).name

    @property
    def keys_by_name(self) -> list[str]:
        """The wanted keys in an order that no formula changes: by name, and a column's first role first."""

        def place(key: str) -> tuple[str, int]:
            name, role, _ = self.wanted[key]
            return name, 0 if key == name else role.value

        return sorted(self.wanted, key=place)

    def also_examining(self, name: str, role: Role) -> tuple["Request", str]:
        """The request with one more column to examine, and that column's key."""
        key = _second_key(name, role)
        return replace(self, examined={**self.examined, key: Wanted(name, role, optional=True)}), key


def request_for(formula: Formula, baselines: Iterable[Formula], options: Options) -> Request:
    needed = [*formula_uses(formula)]
    weights = options.weights or options.sampling_weights
    needed += [(name, Role.NUMBER) for name in (weights, options.freq_weights) if name]
    needed += [
        (name, Role.CATEGORY) for name in (*Covariance.of(options).groupings, options.imputation) if name
    ]
    optional = [use for baseline in baselines for use in formula_uses(baseline)]
    optional += [(options.by, Role.CATEGORY)] if options.by else []
    optional += [(options.time, Role.TIME)] if options.time else []

    wanted: dict[str, Wanted] = {}
    keys: dict[tuple[str, Role], str] = {}
    precedence = [Role.NUMBER, Role.EITHER, Role.CATEGORY, Role.TIME]
    for name, role in sorted(needed + optional, key=lambda use: precedence.index(use[1])):
        shares = name not in wanted or wanted[name].role is role or role is Role.EITHER
        key = keys[name, role] = name if shares else _second_key(name, role)
        wanted.setdefault(key, Wanted(name, role))
    return Request(
        wanted,
        required=tuple(dict.fromkeys(keys[use] for use in needed)),
        weights=weights,
        freq_weights=options.freq_weights,
        by=options.by,
        time_key=keys[options.time, Role.TIME] if options.time else None,
    )


def formula_uses(formula: Formula) -> Iterator[tuple[str, Role]]:
    if formula.outcome:
        yield from _uses(formula.outcome, Role.EITHER)
    slopes = [factor for random in formula.random for term in random.slopes for factor in term.factors]
    instruments = [factor for term in formula.instruments for factor in term.factors]
    for factor in (*formula.factors, *slopes, *instruments):
        bare = {"plain": Role.EITHER, "category": Role.CATEGORY}.get(factor.kind, Role.NUMBER)
        for expression in factor.expressions:
            yield from _uses(expression, bare)
    if formula.offset:
        yield from _uses(formula.offset, Role.NUMBER)
    for time in formula.follow_up.times if formula.follow_up else ():
        yield from _uses(time, Role.NUMBER)
    for name in formula.grouping_columns:
        yield name, Role.CATEGORY


def _uses(node: Expression, role: Role) -> Iterator[tuple[str, Role]]:
    if node.operation == "column":
        yield node.text, role
    against_text = any(operand.operation == "text" for operand in node.operands)
    for operand in node.operands:
        yield from _uses(operand, Role.CATEGORY if against_text else Role.NUMBER)


def _second_key(name: str, role: Role) -> str:
    return f"{name} (as {role.name.lower()})"
