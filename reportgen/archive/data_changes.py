"""Says how data differ from those of a report, which keeps only their hash and figures made from them."""

from reportgen.archive.fixed_figures import fixed_mismatches
from reportgen.archive.tolerance import ROW_NUMBER_FIELDS, FigureComparer
from reportgen.phrases import counted, listed
from reportgen.record import Record

_ORIGINAL = "those that the report was made from"


def same_named_columns(stored: Record, fresh: Record) -> bool:
    """Whether the columns that the options name hold the same values. Every method hashes those alike."""
    return stored.provenance.hash_of_named_columns == fresh.provenance.hash_of_named_columns


def data_changes(stored: Record, fresh: Record) -> tuple[str, ...]:
    """A difference for the audited rows and one for the new rows, if they have changed."""
    changes = []
    if not same_named_columns(stored, fresh):
        changes.append(f"Data: {_audited_rows_change(stored, fresh)}")
    elif (
        stored.method_version == fresh.method_version
        and stored.provenance.data_hash != fresh.provenance.data_hash
    ):
        changes.append(f"Data: {_found_columns_change(stored, fresh)}")
    if fresh.provenance.new_data_hash not in (None, stored.provenance.new_data_hash):
        changes.append(f"Data: the new rows differ from {_ORIGINAL}.")
    return tuple(changes)


def is_resorted(stored: Record, fresh: Record) -> bool:
    """Whether the figures that ignore the rows' order agree, while the rows that stand out have moved."""
    comparer = FigureComparer(fresh)
    moved = any(
        comparer.field_mismatches(name, stored.coefficients.get(name), coefficient, ROW_NUMBER_FIELDS)
        for name, coefficient in fresh.coefficients.items()
    )
    if stored.method_version == fresh.method_version:  # Methods may put the rows in different orders.
        moved |= bool(comparer.field_mismatches("fit", stored.fit, fresh.fit, ["residual_autocorrelation"]))
    return moved and not fixed_mismatches(stored, fresh)


def _found_columns_change(stored: Record, fresh: Record) -> str:
    """The model's own columns agree, but not those in which the audit found units, a clock or a map."""
    was, now = stored.structure.found, fresh.structure.found
    if lacking := [name for name in was if name not in now]:
        return (
            f"the report found units, a clock or a map in {listed(lacking)}, and these data do not show them."
        )
    if added := [name for name in now if name not in was]:
        return f"these data have units, a clock or a map in {listed(added)}, which {_ORIGINAL} did not show."
    return f"the units, the clock or the map in {listed(was)} differ from {_ORIGINAL}."


def _audited_rows_change(stored: Record, fresh: Record) -> str:
    was, now = stored.rows, fresh.rows
    rows_then, rows_now = was.used + was.dropped, now.used + now.dropped
    if rows_now != rows_then:
        change = "rows are missing" if rows_now < rows_then else "rows have been added"
        return f"{change}. The report was made from {counted(rows_then, 'row')}, and these are {rows_now:,}."
    if now.used != was.used:
        change = "values are missing" if now.used < was.used else "gaps have been filled"
        return f"{change}. The report could use {counted(was.used, 'row')}, and these give {now.used:,}."
    if fixed_mismatches(stored, fresh):
        return f"the values differ from {_ORIGINAL}."
    if is_resorted(stored, fresh):
        return (
            "the rows are in another order. Every figure that does not depend on their order agrees. Sort"
            " them as they were, and verify again."
        )
    if fresh.fit is None:  # A screen has no figure that depends on the order.
        return "the figures agree, so the rows are in another order, or values differ in their last digits."
    return f"the values differ from {_ORIGINAL}, but only in their last digits or where the fit ignores them."
