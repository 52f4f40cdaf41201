"""Is this the model that was handed over?

| module | job |
|---|---|
| `from_fit` | takes the plain values of `model` out of the fitted model. No other module sees that |
| `names`, `spellings` | read a row's name as a product of operands |
| `stored_names` | rewrites the names that the record cannot keep as they are |
| `contrasts` | gives each contrast its value at each level |
| `columns` | writes a row's column as a combination of the model's |
| `aliasing` | picks, of the solutions that fit equally well, the one that the table shows |
| `recoding` | puts the refit on the table's coding |
| `comparison`, `standard_errors` | compare estimates and their errors, row by row |
| `reconciliation` | tries what names cannot tell, such as effect coding, and gives the status |
"""

from msgspec.structs import replace

from reportgen.analysis.checks.reproduction.from_fit import columns_of, figures_of
from reportgen.analysis.checks.reproduction.reconciliation import reconcile
from reportgen.analysis.checks.reproduction.stored_names import with_stored_names
from reportgen.engine.algebra.uncertainty import Errors
from reportgen.engine.model import FittedModel
from reportgen.inputs.handover import Handover
from reportgen.record.base import Status
from reportgen.record.reproduction import ReportedValue, Reproduction


def reproduction(
    model: FittedModel, errors: Errors, handover: Handover
) -> tuple[Reproduction | None, tuple[ReportedValue, ...]]:
    """How the coefficients that were handed over compare with the refit, and those coefficients.

    If an object came with a printed table, both must agree with it, and the object's failure comes first.
    The coefficients are named so that the record can keep them: no name holds a level that identifies a
    person, or needs the stored codes of a Stata, SPSS or SAS file.
    """
    check = None
    reported: tuple[ReportedValue, ...] = ()
    for values in filter(None, (handover.of_object, handover.reported)):
        columns = columns_of(model.design)
        reported = with_stored_names(values, columns)
        check = reconcile(reported, columns, figures_of(model, errors, handover))
        if check.status is Status.FAIL:
            return replace(check, likely_cause=handover.why_it_may_differ), reported
    return check, reported
