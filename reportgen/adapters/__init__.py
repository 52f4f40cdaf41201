"""Turns a fitted object into a job.

Each reader is one module here, and one line in `READERS`. Its function `read(model, supplied)` describes
the object as a `Fitted`, and `assembly` then finds the formula that gives the object's columns. No library
is imported until an object of its own arrives.
"""

import re
from importlib import import_module

from reportgen.adapters.assembly import assemble
from reportgen.adapters.fitted import Fitted, Supplied
from reportgen.adapters.refusals import full_name, refusal
from reportgen.adapters.without_refit import job_without_refit
from reportgen.inputs.job import Job
from reportgen.record.options import Options

__all__ = ["job_for_model"]

# A pattern for the start of a class's full name, and the module that reads it. The first that matches serves.
READERS = {
    r"statsmodels\.duration\.hazard_regression\.PHRegResults": "statsmodels_survival",
    r"statsmodels\.miscmodels\.ordinal_model\.OrderedResults": "statsmodels_ordinal",
    r"statsmodels\.regression\.mixed_linear_model\.MixedLMResults": "statsmodels_mixed",
    r"pyfixest\.estimation\..*\.Fe(ols|pois)$": "pyfixest_results",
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
    if job := job_without_refit(model, options):
        return job
    for pattern, module in READERS.items():
        if re.match(pattern, full_name(model)):
            reader = import_module(f"{__name__}.{module}")
            fitted: Fitted = reader.read(model, Supplied(options, X, y, sample_weight))
            return assemble(fitted, options)
    raise refusal(model)
