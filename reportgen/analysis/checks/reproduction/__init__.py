"""Is this the model that was handed over?

| module | job |
|---|---|
| `from_study` | takes the plain values of `model` out of the study. No other module sees the engine |
| `names`, `spellings` | read a row's name as a product of operands |
| `stored_names` | rewrites the names that the record cannot keep as they are |
| `contrasts` | gives each contrast its value at each level |
| `columns` | writes a row's column as a combination of the model's |
| `aliasing` | picks, of the solutions that fit equally well, the one that the table shows |
| `comparison` | compares estimates and standard errors, row by row |
| `reconciliation` | tries what names cannot tell, such as effect coding, and gives the status |
"""

from reportgen.analysis.checks.reproduction.from_study import columns_of, figures_of
from reportgen.analysis.checks.reproduction.model import ShownLevels
from reportgen.analysis.checks.reproduction.reconciliation import reconcile
from reportgen.analysis.checks.reproduction.stored_names import with_stored_names
from reportgen.analysis.study import Study
from reportgen.record.reproduction import ReportedValue, Reproduction

__all__ = ["reported_for_record", "reproduction"]


def reproduction(study: Study, shown: ShownLevels | None = None) -> Reproduction | None:
    """Compares the coefficients that were handed over with the refit. None if there are none.

    `shown` gives, for each (column, level) that must not be printed, what to print in its place.
    """
    if not study.handover.reported:
        return None
    model = columns_of(study, shown or {})
    return reconcile(with_stored_names(study.handover.reported, model), model, figures_of(study))


def reported_for_record(study: Study, shown: ShownLevels | None = None) -> tuple[ReportedValue, ...]:
    """The coefficients that were handed over, named so that the record can keep them.

    No name holds a level that is in `shown`, or needs the stored codes of a Stata, SPSS or SAS file.
    With the same `shown`, they give the same check as the original names.
    """
    if not study.handover.reported:
        return ()
    return with_stored_names(study.handover.reported, columns_of(study, shown or {}))
