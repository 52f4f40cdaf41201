"""The appendix: every coefficient, what was done to the data, and where the report came from."""

from collections.abc import Iterator

from reportgen.phrases import joined, listed
from reportgen.record.base import is_from_r
from reportgen.record.model import Coefficient
from reportgen.wording import figures
from reportgen.wording.catalogue import Mark
from reportgen.wording.effects import exponential
from reportgen.wording.results import Results
from reportgen.wording.words import Words

MOST_OF_CONTROLS = 12  # With more, their coefficients are left to the record.
NAMED_AFTER = ("Cox", "Gaussian", "Poisson", "Tweedie", "Weibull")

Rows = list[list[str | Mark]]


class Appendix:
    """The templates have the headings of its tables, and the text of its method."""

    def __init__(self, results: Results) -> None:
        self._results, self._words, self._record = results, results.words, results.words.record
        of_controls = [
            name
            for name, each in self._record.coefficients.items()
            if (each.term or "") in self._record.controls
        ]
        self.left_out = of_controls if len(of_controls) > MOST_OF_CONTROLS else []

    def coefficients(self, with_results: bool) -> Rows:
        """Name, estimate, error, interval, estimate alone, VIF and result. A ratio has no error."""
        words, left_out = self._words, set(self.left_out)
        standings = {name: each.standing for each in self._results.separate for name in each.claim.about}
        rows: Rows = []
        for name, each in self._record.coefficients.items():
            if name not in left_out:
                inflation = words.inflations.get(each.term or "")
                vif = words.vif_text(inflation.graded) if inflation else ""
                result = standings.get(each.term or "", "") if with_results else ""
                rows.append([self._label(each), *self._figures(each), vif, result])
        return rows

    def _label(self, coefficient: Coefficient) -> str:
        """With every level named, and with the letter of its set."""
        words, inputs = self._words, self._words.set_of.get(coefficient.term or "")
        label = words.capital(words.names.of(coefficient.label))
        notes = [
            words.unit(coefficient.label),
            words.set_name(inputs.members) if inputs and inputs.letter else "",
        ]
        return f"{label} ({', '.join(filter(None, notes))})" if any(notes) else label

    def _figures(self, each: Coefficient) -> list[str]:
        words = self._words
        if each.estimate is None:
            return [figures.NONE, "", "", estimate_text(words, each.solo)]
        if words.ratio:
            return [
                estimate_text(words, each.estimate),
                "",
                interval_text(words, each.ci_low, each.ci_high),
                estimate_text(words, each.solo),
            ]
        interval = figures.span(each.ci_low, each.ci_high, each.se)
        return [
            figures.measured(each.estimate, each.se),
            figures.standard_error(each.se),
            interval,
            estimate_text(words, each.solo),
        ]

    @property
    def parameters(self) -> Rows:
        """The estimates that are no coefficients. Counts are in the heading of page one."""
        rows: Rows = []
        for each in self._record.fit.parameters if self._record.fit else ():
            if not each.headline:
                is_count = each.value is not None and float(each.value).is_integer()
                value = figures.fixed(each.value or 0, 0) if is_count else figures.significant(each.value, 4)
                rows.append([each.label, value, each.meaning])
        return rows

    @property
    def stress_tests(self) -> list[str]:
        """Those that some claim was put to."""
        run = {
            each.name for claim in self._record.claims for each in claim.challenges if each.held is not None
        }
        return [each.description for each in self._record.challenges if each.name in run]

    @property
    def remarks(self) -> list[str]:
        """What the kind of model says of its fit, and what the challenges could not examine."""
        fit, say = self._record.fit, self._words.say
        skipped = (each.finding for claim in self._record.claims for each in claim.challenges if each.skipped)
        unexamined = [
            say("data.not_examined", what=each[0].lower() + each[1:])
            for each in dict.fromkeys(skipped)
            if each and not self._record.model.no_rows  # There a finding says that none was run.
        ]
        return [*(each.text for each in (fit.remarks if fit else ()) if not each.action), *unexamined]

    @property
    def data_notes(self) -> list[str]:
        """The rows and columns that were left out, how the rest were read, and what they were found to be."""
        return [*self._left_out(), *self._record.data.decisions, *self._structure()]

    def _left_out(self) -> Iterator[str]:
        say, rows, columns = self._words.say, self._record.rows, self._record.data.columns_left_out
        reasons = {f"with {name} missing": count for name, count in rows.missing.items()}
        reasons |= {"with a weight of zero": rows.zero_weight} | rows.uninformative
        if rows.dropped:
            why = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
            yield say("data.dropped", rows.dropped, all=f"{rows.used + rows.dropped:,}", reasons=why)
        for reason in dict.fromkeys(columns.values()):
            yield say(
                "data.no_input",
                reason=reason,
                names=", ".join(name for name in columns if columns[name] == reason),
            )

    def _structure(self) -> Iterator[str]:
        say, record = self._words.say, self._record
        structure, options = record.structure, record.options
        if options.independent:
            yield say("data.independent")
        if record.data.time_gaps:
            yield say("data.time_gaps", record.data.time_gaps, name=options.time)
        elif structure.time or options.time:
            yield say("data.time", name=structure.time or options.time)
        if units := [name for name in (structure.units, *structure.other_units) if name in structure.found]:
            yield say("data.units", names=listed(units, word="or"))
        if record.data.by_gaps:
            yield say("data.by_gaps", record.data.by_gaps, name=options.by)
        if structure.coordinates:
            yield say("data.map", names=joined(structure.coordinates))
        if structure.copies:
            yield say("data.copies", structure.copies)
        if structure.imputed:
            yield say("data.imputed", names=listed(structure.imputed))
        if inputs := [" × ".join(each) for each in dict.fromkeys(structure.one_input.values())]:
            yield say("data.one_input", len(inputs), names=joined(inputs))

    @property
    def versions(self) -> str:
        versions = self._record.provenance.versions
        return joined([f"{name} {version}" for name, version in versions.items() if name != "wording"])

    @property
    def how_to_verify(self) -> str:
        """The key of what verifying needs."""
        model = self._record.model
        if model.source:
            return "r" if is_from_r(model.source) else "python"
        return "covariance" if model.no_rows else "data"

    @property
    def model(self) -> str:
        """The kind of fit, as it reads inside a sentence."""
        kind = model_kind(self._words)
        return kind if kind.startswith(NAMED_AFTER) or kind[:2].isupper() else kind[0].lower() + kind[1:]


def estimate_text(words: Words, value: float | None) -> str:
    """A coefficient as tables give it: as a ratio, if the model's effects are ratios."""
    if value is None:
        return ""
    return figures.ratio(exponential(value)) if words.ratio else figures.significant(value)


def interval_text(words: Words, low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return ""
    if words.ratio:
        return f"{estimate_text(words, low)} to {estimate_text(words, high)}"
    return figures.span(low, high, error=min(high - low, max(abs(low), abs(high)) / 10))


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
    if options.freq_weights:
        parts.append(f"each row counted {options.freq_weights} times")
    covariance, _, detail = model.covariance.partition(":")
    if covariance == "cluster":
        first, *others = model.cluster_columns
        also = "".join(f" and by {name}" for name in others)
        parts.append(f"errors clustered by {first} ({model.clusters or 0:,} clusters){also}")
    elif survey := survey_design(words):
        parts.append(survey)
    elif covariance == "HAC":
        parts.append(f"HAC errors, {detail} lags")
    elif covariance not in ("classical", "unknown"):
        parts.append(f"{covariance} errors")
    if options.imputation:
        parts.append("imputations pooled by Rubin’s rules")
    return "; ".join(parts)


def survey_design(words: Words) -> str:
    """The columns that give it. It is empty if the rows are no survey's."""
    options = words.record.options
    columns = {"weights": options.sampling_weights, "strata": options.strata, "psu": options.psu}
    parts = [words.say(f"survey.{key}", name=words.name(name)) for key, name in columns.items() if name]
    return words.say("survey.design", parts=joined(parts)) if parts else ""
