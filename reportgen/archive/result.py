"""What verifying a report found, and how that is printed."""

from dataclasses import dataclass

from reportgen.phrases import counted
from reportgen.wording.printable import printable_text

MOST_PRINTED = 200  # Lines of each kind.
_CAVEAT = (
    "This is not a signature: it does not vouch for the report's names, date or notes, or show who made it."
)


@dataclass(frozen=True)
class Verification:
    """The result of `verify`. It is true if nothing differs and every verdict was confirmed.

    Attributes
    ----------
    differences : tuple of str
        What shows that the data, the pages or the record have changed.
    not_compared : tuple of str
        Why some figures or verdicts could not be confirmed. Any entry makes the result false.
    compared : tuple of str
        What was compared.
    unconfirmed : tuple of str
        For a report of an earlier method, what today's method gives instead, and why.
    notes : tuple of str
        What the result does not vouch for, such as other templates or a signature.
    """

    differences: tuple[str, ...] = ()
    not_compared: tuple[str, ...] = ()
    compared: tuple[str, ...] = ()
    unconfirmed: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether the report follows from the data."""
        return not (self.differences or self.not_compared or self.unconfirmed)

    def __bool__(self) -> bool:
        return self.ok

    def __add__(self, other: "Verification") -> "Verification":
        """What two steps of a verification found between them."""
        return Verification(
            self.differences + other.differences,
            self.not_compared + other.not_compared,
            self.compared + other.compared,
            self.unconfirmed + other.unconfirmed,
            self.notes + other.notes,
        )

    def __str__(self) -> str:
        lines = [*_shortened(self.differences), *_shortened(self.unconfirmed)]
        lines += [f"Not compared: {each}" for each in self.not_compared]
        if self.compared:
            lines.append(f"Compared: {'; '.join(self.compared)}.")
        lines += _shortened(self.notes)
        return "\n".join([self._headline(), *(f"  {printable_text(line)}" for line in lines), _CAVEAT])

    def _headline(self) -> str:
        if self.differences:
            return f"The report does not verify: {counted(len(self.differences), 'difference')}."
        if self.unconfirmed:
            return "The report was made under an earlier method, and today's does not confirm all of it."
        if self.not_compared:
            return "No difference was found, but the comparison is incomplete."
        return "The report follows from this data."


def _shortened(lines: tuple[str, ...]) -> list[str]:
    if len(lines) <= MOST_PRINTED:
        return list(lines)
    return [*lines[:MOST_PRINTED], f"and {len(lines) - MOST_PRINTED:,} more."]
