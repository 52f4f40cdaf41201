"""The vocabulary of one record: its names, what its effects are effects on, and its catalogue."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from reportgen.phrases import AFFIRMATIVE, counted, joined, listed
from reportgen.record import Record
from reportgen.record.checks import Inflation, PairCorrelation, VarianceInflation
from reportgen.record.claims import Claim
from reportgen.record.model import Form
from reportgen.record.names import Names
from reportgen.wording import figures
from reportgen.wording.catalogue import FIELD, Catalogue
from reportgen.wording.overlap import InputSet, input_sets

RARE_LEVEL = "a rare level"
MOST_CELLS = 3
UNNAMED_OUTCOMES = ("linear predictor", "outcome")  # What a model without rows has in place of a column.
_BARE_COLUMN = re.compile(r"[\w.]+")


class Words:
    """What every part of a report shares. Without `letters`, no set of inputs goes by a letter."""

    def __init__(self, record: Record, catalogue: Catalogue | None = None, letters: bool = True) -> None:
        model, scale = record.model, record.model.scale
        self.record, self.forms = record, record.forms
        self.catalogue = catalogue or Catalogue()
        self.mark = self.catalogue.mark
        self._letters = letters
        self.rows = record.presentation.row_name or "rows"
        self.level = figures.plain(100 * record.options.confidence) + "%"  # Of confidence.
        self.alpha = 1 - record.options.confidence
        self.r_squared = scale.fit_measure  # Its name, such as "deviance R²".
        # Such as "odds ratio". A model of unstated kind may have none, so it is never read as one.
        self.ratio = None if scale.link == "unstated" else scale.ratio
        self.scale = scale.name  # Such as "log-odds", or None for the outcome's own.
        self.on_scale = f" on the {scale.name} scale" if scale.name else ""
        self._columns = [column for term in record.terms.values() for column in term.inputs]
        self.names = Names(record.options.labels, self._columns)
        self.outcome = self.name(model.outcome or "")
        # What goes up or down, if that is not the outcome itself: "odds", "probability".
        self.measure, self.event = scale.response, self._event(model.event)
        form, is_own_scale = record.forms.outcome, not (scale.name or scale.response)
        if is_own_scale and form and (form.values, form.rate) == ((0, 1), 1):
            self.measure, self.event = "probability", self._event("1")  # A linear probability model.
        # Set if the outcome is a logarithm, so that a difference in it is a percentage of its column.
        self.logged_outcome = (
            form if is_own_scale and form and form.shape == "log" and form.rate > 0 else None
        )
        # It completes "goes with higher ...".
        self.moved = f"{self.measure} of {self.event}" if self.measure else self.outcome
        if self.logged_outcome:
            self.moved = self.name(self.logged_outcome.input)
        is_unnamed = model.no_rows and self.outcome in UNNAMED_OUTCOMES
        self.the_outcome = f"the {self.outcome}" if is_unnamed else self.outcome
        self.the_moved = f"the {self.moved}" if self.measure or is_unnamed else self.moved
        if is_unnamed and not self.measure:
            self.moved = f"values of {self.the_outcome}"

    def _event(self, level: str | None) -> str:
        """A label such as "low birth weight" says it all, and so does a condition. A bare column does not."""
        column = self.record.model.outcome or ""
        is_bare = self.outcome == column and _BARE_COLUMN.fullmatch(column)
        if is_bare and level is None and self.record.model.scale.timed:
            return f"the event ({column})"
        if level is None or (level.lower() in AFFIRMATIVE and not is_bare):
            return self.outcome
        return f"{self.outcome} = {level}"

    # Sentences.

    def say(self, key: str, count: int = 1, **fields: object) -> str:
        """The catalogue's entry, in its form for `count` things. A field written {Names} gets a capital."""
        fields = {"rows": self.rows, "count": f"{count:,}", **fields}

        def filled(field: re.Match[str]) -> str:
            text = str(fields[field[1].lower()])
            return self.capital(text) if field[1][0].isupper() else text

        return FIELD.sub(filled, self.catalogue.entry(key, count))

    def capital(self, text: str) -> str:
        """With a capital, unless it opens with a column's own name or a function of one."""
        first = re.match(r"[\w.]*\(?", text)
        if first and (first[0].endswith("(") or first[0] in self._first_words):
            return text
        return text[:1].upper() + text[1:]

    @cached_property
    def _first_words(self) -> set[str]:
        outcome = self.forms.outcome.input if self.forms.outcome else self.record.model.outcome or ""
        names = [name for name in (*self._columns, *self.inputs, outcome) if self.names.of(name) == name]
        return {word for name in names for word in _BARE_COLUMN.findall(name)[:1]}

    def higher(self, positive: bool | None) -> str:
        """Which way the outcome goes for a coefficient of this sign. The inverse link turns it round."""
        if positive is None:
            return "higher or lower"
        return "higher" if positive != self.record.model.scale.reversed else "lower"

    # Names.

    def name(self, text: str) -> str:
        """A column's name, or any label or subject of the record, in the readers' names."""
        return self.names.of(self.without_rare_levels(text))

    def term(self, name: str) -> str:
        """A term's label, as a reader would write it."""
        return self.name(self.record.terms[name].label if name in self.record.terms else name)

    def terms(self, names: Iterable[str], most: int = 5, word: str = "and") -> str:
        """The labels of several terms, as a list of at most `most`."""
        return listed(dict.fromkeys(map(self.term, names)), most, word)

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

    def input_of(self, claim: Claim) -> str:
        """The input that a separate claim is about: "income" for log(income), whose step is a percentage."""
        if claim.coefficient is None:
            return self.name(claim.subject)
        form = self.form(claim.coefficient)
        return self.name(form.input) if form and form.shape in ("line", "log") else self.term(claim.about[0])

    def set_name(self, members: Sequence[str]) -> str:
        """Such as "tv and video", or "group A"."""
        inputs = self.set_of.get(members[0])
        if self._letters and inputs and inputs.letter and set(members) == set(inputs.members):
            return self.say("names.group", letter=inputs.letter)
        return self.terms(members, most=16)

    def controls(self, most: int = 4) -> str:
        """Such as "state and year". It is empty if the model has no controls."""
        return self.terms((each.name for each in self.record.controls.terms), most)

    def size(self) -> str:
        """Such as "5 rows for 8 columns"."""
        rows, columns = self.record.rows.observations, self.record.model.columns
        return f"{counted(rows, 'row')} for {counted(columns, 'column')}"

    # Units and forms.

    def unit(self, column: str) -> str:
        """The unit that the user gave for a column, or else nothing."""
        return self.names.given(column).unit or ""

    def with_unit(self, column: str) -> str:
        """Such as "waist (cm)"."""
        return f"{self.name(column)} ({self.unit(column)})" if self.unit(column) else self.name(column)

    def amount(self, column: str, figure: str) -> str:
        """A difference in a column, with its unit if it has one: "10 lb", "$500" or "3"."""
        return self.names.difference(column, figure) if self.unit(column) else figure

    def form(self, coefficient: str) -> Form | None:
        """How the coefficient's column is made from one input, if it has one of the plain shapes."""
        form = self.forms.terms.get(self.record.coefficients[coefficient].term or "")
        return form if form and form.rate > 0 else None  # One that falls with its input goes by its label.

    # Levels. One of very few rows could point to a person, so no sentence or chart names it.

    def is_rare(self, column: str, level: str) -> bool:
        return level in self.record.model.rare_levels.get(column, ())

    def level_of(self, column: str, level: str) -> str:
        return RARE_LEVEL if self.is_rare(column, level) else level

    def without_rare_levels(self, label: str) -> str:
        """A level stands in a label as "region: North against South"."""
        for column, levels in self.record.model.rare_levels.items():
            if f"{column}: " in label:
                rare = "|".join(map(re.escape, sorted(levels, key=len, reverse=True)))
                before = rf"({re.escape(column)}: | against )"
                after = r"(?=$| against |[)\]])"
                label = re.sub(f"{before}(?:{rare}){after}", rf"\1{RARE_LEVEL}", label)
        return label

    def has_rare_level(self, coefficient: str) -> bool:
        label = self.record.coefficients[coefficient].label
        return self.without_rare_levels(label) != label

    def cell(self, levels: Mapping[str, str]) -> str:
        """Such as "size is small and zone is west". It completes "where"."""
        return joined(
            [f"{self.name(name)} is {self.level_of(name, level)}" for name, level in levels.items()]
        )

    def cells(self, cells: Sequence[Mapping[str, str]]) -> str:
        """The first few combinations of levels, as alternatives."""
        named = list(dict.fromkeys(map(self.cell, cells)))
        more = ", among others" if len(named) > MOST_CELLS else ""
        return ", or where ".join(named[:MOST_CELLS]) + more

    # The model's inputs and their claims.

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
    def separate(self) -> list[Claim]:
        """One claim for each input, in the model's order: its automatic one, or a stated one in its place."""
        claims = self.record.claims
        automatic = [claim for claim in claims if claim.kind in ("direction", "term")]
        covered = {term for claim in automatic for term in claim.about}
        positions = {name: position for position, name in enumerate(self.record.terms)}
        signs = [
            claim for claim in claims if claim.kind == "stated" and claim.coefficient and is_directed(claim)
        ]
        by_term = {claim.about[0]: claim for claim in signs}
        replacing = [claim for term, claim in by_term.items() if term in positions and term not in covered]
        return sorted(automatic + replacing, key=lambda claim: positions[claim.about[0]])

    @cached_property
    def inflations(self) -> dict[str, Inflation]:
        """The VIFs of the terms for which they were measured."""
        check = self.record.check(VarianceInflation)
        return {each.term: each for each in (check.terms if check else ()) if each.status != "not_assessed"}

    @cached_property
    def inflated(self) -> set[str]:
        """The terms whose own VIF is high."""
        return {term for term, each in self.inflations.items() if each.status.severity}

    @cached_property
    def sets(self) -> list[InputSet]:
        return input_sets(self.record, self.inflated)

    @cached_property
    def set_of(self) -> dict[str, InputSet]:
        return {name: each for each in self.sets for name in each.members}

    def correlation(self, terms: Sequence[str]) -> float | None:
        """Of a pair of terms, if the record has it."""
        check = self.record.check(PairCorrelation)
        pairs = check.pairs if check else ()
        return next((pair.correlation for pair in pairs if set(pair.terms) == set(terms)), None)

    def vif_text(self, value: float | None) -> str:
        """None is an exact dependency."""
        return figures.graded(value, self.record.options.thresholds.variance_inflation)

    def correlation_text(self, value: float | None) -> str:
        limits = self.record.options.thresholds.pair_correlation
        return figures.near_one(value, 2, limits=[limits.review, limits.fail])

    @cached_property
    def spreads_are_known(self) -> bool:
        """Whether the record shows how much the inputs vary. If not, no step can be called typical."""
        return not self.record.model.no_rows or any(each.spread for each in self.record.coefficients.values())


def is_directed(claim: Claim) -> bool:
    """Whether the claim is only that its quantity is above zero, below zero, or not zero."""
    return (claim.above, claim.below) in ((None, None), (0, None), (None, 0))


def sentences(*texts: str) -> str:
    """Those that are not empty, each once, as a paragraph."""
    return " ".join(dict.fromkeys(filter(None, texts)))
