"""Turns a fitted object into a job.

Each library has one reader, which describes the object as a `Fitted`. `assembly` then finds the formula
that gives the object's columns. No library is imported until an object of its own arrives.
"""

from reportgen.adapters.assembly import assemble
from reportgen.adapters.refusals import library_of, refusal
from reportgen.inputs.job import Job
from reportgen.record.options import Options

__all__ = ["job_for_model"]


def job_for_model(
    model: object, options: Options, X: object = None, y: object = None, sample_weight: object = None
) -> Job:
    """The job that audits this object as the model that it is.

    `X`, `y` and `sample_weight` are what a scikit-learn estimator was fitted on. A statsmodels result has
    its own data, and takes `X` only for more columns.
    """
    match library_of(model):
        case "statsmodels":
            from reportgen.adapters.statsmodels_results import read_result

            fitted = read_result(model, X, y, sample_weight)
        case "sklearn":
            from reportgen.adapters.sklearn_estimators import read_estimator

            fitted = read_estimator(model, X, y, sample_weight, options.outcome)
        case _:
            raise refusal(model)
    return assemble(fitted, options)
