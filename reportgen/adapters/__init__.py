"""Turns a fitted object into a job.

`python_classes` says what each class means. Each reader for a refit is one module here, and one line in
`READERS`. Its function `read(model, supplied)` describes the object as a `Fitted`, and `assembly` then finds
the formula that gives the object's columns. No library is imported until an object of its own arrives.
"""

import re
from dataclasses import replace
from functools import partial
from importlib import import_module

from reportgen.adapters.assembly import assemble
from reportgen.adapters.fitted import Fitted, Supplied
from reportgen.adapters.no_rows import CannotRefit
from reportgen.adapters.python_classes import class_of, job_from_covariance
from reportgen.adapters.refusals import full_name, refusal
from reportgen.inputs.job import Fallback, Job
from reportgen.record.options import Options

__all__ = ["job_for_model"]

# A pattern for the start of a class's full name, and the module that reads it. The first that matches serves.
READERS = {
    r"statsmodels\.duration\.hazard_regression\.PHRegResults": "statsmodels_survival",
    r"statsmodels\.miscmodels\.ordinal_model\.OrderedResults": "statsmodels_ordinal",
    r"statsmodels\.regression\.mixed_linear_model\.MixedLMResults": "statsmodels_mixed",
    r"pyfixest\.estimation\..*\.Fe(ols|pois|iv)$": "pyfixest_results",
    r"linearmodels\.(iv|panel)\.results\.(IV|OLS|Panel|PanelEffects)Results$": "linearmodels_results",
    r"statsmodels\.": "statsmodels_results",
    r"lifelines\..*\.Cox(PH|TimeVarying)Fitter$": "lifelines_cox",
    r"sklearn\.": "sklearn_estimators",
}


def job_for_model(
    model: object, options: Options, X: object = None, y: object = None, sample_weight: object = None
) -> Job:
    """The job that audits this object as the model that it is.

    `X`, `y` and `sample_weight` are what a scikit-learn estimator was fitted on. An object that has its
    own data takes `X` only for more columns.
    """
    kind = class_of(model)
    if kind is None:
        return _refit(model, Supplied(options, X, y, sample_weight))
    without_rows = partial(job_from_covariance, model, kind, options)
    if not kind.refitted:
        return without_rows("the audit cannot refit this kind of model")
    try:
        job = _refit(model, Supplied(options, X, y, sample_weight))
    except CannotRefit as reason:
        return without_rows(str(reason))
    bare = partial(_refit, model, Supplied(Options(), X, y, sample_weight))
    return replace(
        job, fallback=Fallback(bare, without_rows, rows_are_right=True, at_optimum=kind.at_optimum)
    )


def _refit(model: object, supplied: Supplied) -> Job:
    for pattern, module in READERS.items():
        if re.match(pattern, full_name(model)):
            fitted: Fitted = import_module(f"{__name__}.{module}").read(model, supplied)
            return assemble(fitted, supplied.options)
    raise refusal(model)
