"""The vocabulary of one record: its names, its scale of effects, and its claims' numbers."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from reportgen.phrases import AFFIRMATIVE, counted, joined
from reportgen.record import Record
from reportgen.record.checks import Inflation, VarianceInflation
from reportgen.record.claims import Claim
from reportgen.record.forms import Form
from reportgen.record.names import Names
from reportgen.wording.figures import plain
from reportgen.wording.name_lists import name_list
from reportgen.wording.steps import Step, usual_step

RARE_LEVEL = "a rare level"
MOST_CELLS = 3
_BARE_COLUMN = re.compile(r"[\w.]+")


def capital(text: str) -> str:
    """With a capital. Only for text that starts with our own words: a user's name keeps its case."""
    return text[:1].upper() + text[1:]


def either_or_any(count: int) -> str:
    """The words for this many inputs, after a negative: "no statement about either"."""
    return "either" if count == 2 else "any of them"


class Words:
    """The names and phrases of one record, which every part of its report shares."""

    def __init__(self, record: Record) -> None:
        model, scale = record.model, record.model.scale
        self.record = record
        self.level = plain(100 * record.options.confidence) + "%"  # Of confidence.
        self.alpha = 1 - record.options.confidence
        self.r_squared = scale.fit_measure  # Its name, such as "deviance R²".
        # Such as "odds ratio". A model of unstated kind may have none, so it is never read as one.
        self.ratio = None if scale.link == "unstated" else scale.ratio
        self.scale = scale.name  # Such as "log-odds", or None for the outcome's own.
        self.on_scale = f" on the {scale.name} scale" if scale.name else ""
        self.predictions = f"fitted values{self.on_scale}"
        self.forms = record.forms
        columns = [column for term in record.terms.values() for column in term.inputs]
        self.names = Names(record.options.labels, columns)
        self.outcome = self.name(model.outcome or "")
        # What goes up or down, if that is not the outcome itself: "odds", "probability".
        self.measure = scale.response
        self.event = self._event(model.event)
        outcome = record.forms.outcome
        if not (scale.name or scale.response) and outcome and (outcome.values, outcome.rate) == ((0, 1), 1):
            self.measure, self.event = "probability", self._event("1")  # A linear probability model.
        # It completes "goes with higher ...".
        self.response = f"{self.measure} of {self.event}" if self.measure else self.outcome

    def _event(self, level: str | None) -> str:
        """A label such as "low birth weight" says it all, and so does a condition. A bare column does not."""
        column = self.record.model.outcome or ""
        is_bare = self.outcome == column and _BARE_COLUMN.fullmatch(column)
        if is_bare and level is None and self.record.model.scale.timed:
            return f"the event ({column})"
        if level is None or (level.lower() in AFFIRMATIVE and not is_bare):
            return self.outcome
        return f"{self.outcome} = {level}"

    @cached_property
    def logged_outcome(self) -> Form | None:
        """Set if the outcome is a logarithm, so that a difference in it is a percentage of its column."""
        form, scale = self.forms.outcome, self.record.model.scale
        is_log = form is not None and form.shape == "log" and form.rate > 0
        return form if is_log and scale.name is None and scale.response is None else None

    @cached_property
    def moved(self) -> str:
        """The response as sentences name it. A logged outcome goes by its own column."""
        return self.name(self.logged_outcome.input) if self.logged_outcome else self.response

    @property
    def the_moved(self) -> str:
        """The same where it needs an article: "the odds of default", but "pay"."""
        return f"the {self.moved}" if self.measure else self.moved

    @cached_property
    def inputs(self) -> list[str]:
        """All that the model adjusts for: its terms' inputs, and any absorbed effects."""
        terms = self.record.terms
        absorbed = [control.name for control in self.record.controls.terms if control.name not in terms]
        return list(dict.fromkeys([*(name for term in terms.values() for name in term.about), *absorbed]))

    @cached_property
    def terms_of_inputs(self) -> Counter[tuple[str, ...]]:
        """How many terms are about exactly these inputs."""
        return Counter(term.about for term in self.record.terms.values())

    @cached_property
    def dummy_sets(self) -> frozenset[str]:
        """The inputs that are stored as several 0/1 columns, and are no column themselves."""
        stored = self.record.structure.one_input
        columns = {name for term in self.record.terms.values() for name in term.inputs}
        return frozenset(name for inputs in stored.values() for name in inputs if name not in columns)

    def name(self, text: str) -> str:
        """A column's name, or any label or subject of the record, in the readers' names."""
        return self.names.of(self.without_rare_levels(text))

    def unit(self, column: str) -> str:
        """The unit that the user gave for a column, or else nothing."""
        return self.names.given(column).unit or ""

    def form(self, coefficient: str) -> Form | None:
        """How the coefficient's column is made from one input, if it has one of the plain shapes."""
        form = self.forms.terms.get(self.record.coefficients[coefficient].term or "")
        return form if form and form.rate > 0 else None  # One that falls with its input goes by its label.

    def step(self, coefficient: str) -> Step:
        """The rise that sentences quote this coefficient's effect for."""
        column, form = self.record.coefficients[coefficient], self.form(coefficient)
        if form is None or form.shape not in ("line", "log"):
            form = Form("line", self.without_rare_levels(column.label))
        return usual_step(self.names, form, column.spread)

    def term(self, name: str) -> str:
        """A term's label, as a reader would write it."""
        return self.name(self.record.terms[name].label if name in self.record.terms else name)

    def terms(self, names: Iterable[str], most: int = 5, word: str = "and") -> str:
        """The labels of several terms, as a list of at most `most`."""
        return name_list(map(self.term, names), most, word)

    def coefficient(self, name: str) -> str:
        """A coefficient's label, as it reads inside a sentence."""
        coefficient = self.record.coefficients.get(name)
        if coefficient is None:
            return name
        if coefficient.contrast:
            column, level, reference = coefficient.contrast
            levels = f"{self.level_of(column, level)} against {self.level_of(column, reference)}"
            return f"{self.name(column)} ({levels})"
        return self.name(coefficient.label)

    def is_whole_term(self, coefficient: str) -> bool:
        """Whether the coefficient is the only one of its term. It must not be the intercept."""
        term = self.record.coefficients[coefficient].term or ""
        return self.record.terms[term].df == 1

    def is_rare(self, column: str, level: str) -> bool:
        """Whether the level has too few rows to be quoted."""
        return level in self.record.model.rare_levels.get(column, ())

    def level_of(self, column: str, level: str) -> str:
        """The level's name, unless it is too rare to be quoted."""
        return RARE_LEVEL if self.is_rare(column, level) else level

    def without_rare_levels(self, label: str) -> str:
        """The label with no rare level named. A level stands in it as "region: North against South"."""
        for column, levels in self.record.model.rare_levels.items():
            if f"{column}: " in label:
                rare = "|".join(map(re.escape, sorted(levels, key=len, reverse=True)))
                before = rf"({re.escape(column)}: | against )"
                after = r"(?=$| against |[)\]])"
                label = re.sub(f"{before}(?:{rare}){after}", rf"\1{RARE_LEVEL}", label)
        return label

    def cell(self, levels: Mapping[str, str]) -> str:
        """Such as "size = small and zone = west". It completes "rows with"."""
        return joined(
            [
                f"{RARE_LEVEL} of {self.name(column)}"
                if self.is_rare(column, level)
                else f"{self.name(column)} = {level}"
                for column, level in levels.items()
            ]
        )

    def cells(self, cells: Sequence[Mapping[str, str]]) -> str:
        """The first few combinations of levels, as alternatives. It completes "rows with"."""
        named = list(dict.fromkeys(map(self.cell, cells)))
        if len(named) > MOST_CELLS:
            named = [*named[: MOST_CELLS - 1], "some other levels"]
        return ", or with ".join(named)

    def exact_ties(self, relations: Sequence[Sequence[str]]) -> str:
        """Such as "An exact relation ties a, b and total", for one or more."""
        if len(relations) == 1:
            return f"An exact relation ties {self.terms(relations[0])}"
        first, second, *rest = (self.terms(members, most=4) for members in relations)
        if not rest:
            return f"One exact relation ties {first}, and another ties {second}"
        return f"Of {len(relations):,} exact relations, one ties {first}, and another ties {second}"

    @property
    def rows_for_columns(self) -> str:
        """The model's size, such as "5 rows for 8 columns"."""
        rows, columns = self.record.rows.observations, self.record.model.columns
        return f"{counted(rows, 'row')} for {counted(columns, 'column')}"

    def higher(self, positive: bool | None) -> str:
        """Which way the outcome goes for a coefficient of this sign. The inverse link turns it round."""
        if positive is None:
            return "higher or lower"
        return "higher" if positive != self.record.model.scale.reversed else "lower"

    @cached_property
    def _numbers(self) -> dict[int, str]:
        return {id(claim): f"C{number}" for number, claim in enumerate(self.record.claims, start=1)}

    def number(self, claim: Claim) -> str:
        """Such as "C3". The claim must be the record's own object, and not a copy."""
        return self._numbers[id(claim)]

    @cached_property
    def stated(self) -> list[Claim]:
        """The author's claims."""
        return [claim for claim in self.record.claims if claim.kind == "stated"]

    def combined(self, group: int | None) -> list[Claim]:
        """The combined claims of the group at this index."""
        return [claim for claim in self.record.claims if claim.kind == "combined" and claim.group == group]

    @cached_property
    def separate(self) -> list[Claim]:
        """One claim for each input, in the model's order: its automatic one, or a stated one in its place."""
        automatic = [claim for claim in self.record.claims if claim.kind in ("direction", "term")]
        covered = {term for claim in automatic for term in claim.about}
        positions = {name: position for position, name in enumerate(self.record.terms)}
        stated_signs = {
            claim.about[0]: claim for claim in self.stated if claim.coefficient and is_sign(claim)
        }
        replacing = [
            claim for term, claim in stated_signs.items() if term in positions and term not in covered
        ]
        return sorted(automatic + replacing, key=lambda claim: positions[claim.about[0]])

    @cached_property
    def grouped_terms(self) -> frozenset[str]:
        """The members of all the groups."""
        return frozenset(member for group in self.record.groups for member in group.members)

    def inflation(self, term: str) -> Inflation | None:
        """The term's VIFs, if the record has them."""
        return self._inflations.get(term)

    @cached_property
    def _inflations(self) -> dict[str, Inflation]:
        check = self.record.check(VarianceInflation)
        return {each.term: each for each in check.terms} if check else {}

    def is_blurred(self, term: str) -> bool:
        """Whether the term's own VIF is high. A group also has members that merely help to predict one."""
        inflation = self.inflation(term)
        return inflation is not None and inflation.status.severity > 0

    def input_of(self, claim: Claim) -> str:
        """The name of the input that a separate claim is about."""
        return self.name(claim.subject) if claim.coefficient is None else self.term(claim.about[0])

    @cached_property
    def several_inputs(self) -> bool:
        """Whether a statement about one input has others to hold fixed."""
        return len(self.separate) > 1


def is_directed(claim: Claim) -> bool:
    """Whether the claim is only that its quantity is above zero, below zero, or not zero."""
    return (claim.above, claim.below) in ((None, None), (0, None), (None, 0))


def is_sign(claim: Claim) -> bool:
    """Whether the claim is about the sign of one coefficient, or of one level against another."""
    return bool(claim.coefficient or claim.contrast) and is_directed(claim)
