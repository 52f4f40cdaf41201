"""What a model only adjusts for, and how much of each input that takes up."""

from typing import Literal

from msgspec import field

from reportgen.record.base import Frozen

ControlRole = Literal["stated", "units", "periods", "absorbed"]


class Control(Frozen, frozen=True):
    """A term that gets no claim, group or remedy. An absorbed effect is one too, but is not a term."""

    name: str
    role: ControlRole  # Named by --controls, found to name the rows' units or periods, or after a `|`.
    levels: int | None = None  # Set for a category.


class Controls(Frozen, frozen=True):
    """With any of these, overlap is measured in what they leave of the other terms."""

    terms: tuple[Control, ...] = ()
    # For each other term, the share of its variation that the controls account for.
    shares: dict[str, float] = field(default_factory=dict)
    absorbed: tuple[str, ...] = ()  # The terms of which they leave nothing. These get no claim.

    def __contains__(self, term: str) -> bool:
        """Whether the term is a control, or is absorbed by them."""
        return term in self.absorbed or any(control.name == term for control in self.terms)
