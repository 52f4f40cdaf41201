"""The Python interface."""

import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Literal, Never, TypeAlias

from msgspec.structs import replace

from reportgen import pipeline
from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.dictionary import with_labels
from reportgen.inputs.settings import RunOptions, Settings, check_something_to_audit, resolve
from reportgen.inputs.tables.opening import hashes_of_files
from reportgen.paths import expand_home, paths_among
from reportgen.rendering.outputs import output_paths
from reportgen.results import Audit
from reportgen.sources import job_from, with_fitted_baselines

if TYPE_CHECKING:
    from reportgen.archive.changes import Changes
    from reportgen.archive.verification import Verification
    from reportgen.wording.register import Register

__all__ = ["Audit", "audit", "audit_with", "diff", "load", "register", "verify"]
FilePath: TypeAlias = str | os.PathLike[str]


def audit(
    source: object = None,
    formula: str | None = None,
    *,
    X: object = None,
    y: object = None,
    sample_weight: object = None,
    data: object = None,
    model: FilePath | None = None,
    r_object: str | None = None,
    outcome: str | None = None,
    inputs: str | Iterable[str] | None = None,
    family: str | None = None,
    link: str | None = None,
    levels: str | Iterable[str | float] | None = None,
    ties: str | None = None,
    likelihood: str | None = None,
    weights: str | None = None,
    freq_weights: str | None = None,
    sampling_weights: str | None = None,
    strata: str | None = None,
    psu: str | None = None,
    imputation: str | None = None,
    correlation: str | None = None,
    offset: str | None = None,
    cov: str | None = None,
    claims: str | Iterable[str | Mapping[str, str]] | None = None,
    labels: Mapping[str, str | Mapping[str, str | float]] | None = None,
    dictionary: object = None,
    baselines: object = None,
    controls: str | Iterable[str] | None = None,
    keep: str | Iterable[str] | None = None,
    by: str | None = None,
    time: str | None = None,
    independent: bool | None = None,
    candidates: int | None = None,
    reported: object = None,
    covariance: object = None,
    new_data: object = None,
    previous: FilePath | Audit | None = None,
    responses: Iterable[Mapping[str, str]] | None = None,
    findings: Iterable[Mapping[str, str]] | None = None,
    purpose: Literal["explanation", "prediction"] | None = None,
    confidence: float | None = None,
    thresholds: Mapping[str, Mapping[str, float]] | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    outputs: FilePath | Iterable[FilePath] | None = None,
    title: str | None = None,
    model_name: str | None = None,
    model_version: str | float | None = None,
    author: str | None = None,
    reviewer: str | None = None,
    row_name: str | None = None,
    detail: Literal["summary", "standard", "full"] | None = None,
    logo: FilePath | None = None,
    accent: str | None = None,
    paper: Literal["a4", "letter"] | None = None,
    templates: FilePath | None = None,
    show_levels: str | Iterable[str] | None = None,
    embed_data: bool | None = None,
    scheduler: str | None = None,
    **unknown: Never,
) -> Audit:
    """Audit a regression for multicollinearity, and judge which claims its fit supports.

    The keywords match the command's options and the keys of `audit.toml`. One that is None takes its
    value from the settings file, if `source` is one, and otherwise has its default.

    Parameters
    ----------
    source : path, frame or fitted model
        A data file or a folder of them; a pandas, Polars, Arrow or Dask frame, or a dict of columns; an
        `audit.toml`; a statsmodels result; a scikit-learn estimator; or the path of a model that R saved.
    formula : str
        The model, such as "sales ~ tv + log(price)". A fitted model brings its own.
    X, y, sample_weight : array or frame
        What a scikit-learn estimator was fitted on.
    data : path or frame
        Data to audit in place of those that a settings file names.
    model : path
        A model that R saved, as .rds or .RData, to audit on the data.
    r_object : str
        Which model, if the R file holds several.
    outcome : str
        The outcome's column, in place of a formula.
    inputs : list of str, or str with commas
        The inputs' columns; by default, every usable one. With no outcome, they are only screened.
    family : str, default "gaussian"
        The outcome's distribution, such as "binomial" or "poisson".
    link : str
        Another link than the family's default, such as "probit".
    levels : list, or str with commas
        The levels of an ordinal outcome, lowest first.
    ties : {"efron", "breslow"}, default "efron"
        How a Cox model treats events at the same time.
    likelihood : {"reml", "ml"}, default "reml"
        What a mixed model maximises: the restricted likelihood, or the plain one.
    weights : str
        The column of precision weights; for proportions, of the number of trials.
    freq_weights : str
        The column that says how many times each row counts.
    sampling_weights : str
        The column of a survey's weights.
    strata : str
        The column of a survey's strata.
    psu : str
        The column of a survey's primary sampling units, which are nested in its strata.
    imputation : str
        The column that numbers stacked imputations. They are pooled by Rubin's rules.
    correlation : str
        A GEE's working correlation within the clusters of `cov`: independence, exchangeable or ar1.
    offset : str
        A column, or an expression such as "log(exposure)", to add to the linear predictor.
    cov : str, default "classical"
        The covariance of the estimates: also "HC0" to "HC3", "cluster:COLUMN", "cluster:A,B" for two-way
        clusters, or "HAC:LAGS".
    claims : list of str or dict
        Claims to judge, such as "tv > radio". A dict has the `claim`, and the author's own `sentence`.
    labels : dict
        Each column's name for readers, such as {"lwt": "mother's weight [lb]"}. In place of the text, a dict
        may give any of `label`, `unit`, `step` and `sign`.
    dictionary : path or frame
        A table of each column's name, label, unit, step and expected sign. An expected sign is a claim.
    baselines : list of formulas or fitted models
        Other specifications, through which each claim is followed. A formula's fit is compared too.
    controls : list of str, or str with commas
        Inputs that are only adjusted for. They get no automatic claim, group or remedy.
    keep : list of str, or str with commas
        Inputs that the suggested formula must keep.
    by : str
        A column of groups, such as sites, to fit alone and to leave out in turn.
    time : str
        The column that gives the rows' order in time.
    independent : bool, default False
        Asserts that the rows are independent and in no time order, so that the audit looks for no units,
        clock or copies among them. It cannot go with `time`.
    candidates : int
        How many inputs were searched to reach this formula.
    reported : path, dict, Series or frame
        The author's table of coefficients, to reconcile with the refit.
    covariance : path, frame or array
        The covariance of the `reported` coefficients. It takes the place of `source`, for a model whose rows
        you do not have.
    new_data : path or frame
        Rows that the model will be used on.
    previous : path or Audit
        The audit of the model's last version. The report says which of its findings are closed.
    responses : list of dict
        The owner's answers. Each has a `finding`'s id, a `status` ("accepted", "disputed" or "waived"), and
        the `response`.
    findings : list of dict
        The reviewer's own. Each has a `severity` ("high", "medium" or "low") and a `text`.
    purpose : {"explanation", "prediction"}, default "explanation"
        With "prediction", the report puts the risk to predictions first.
    confidence : float, default 0.95
        The level of the intervals.
    thresholds : dict
        House limits for the checks, such as {"variance_inflation": {"review": 4, "fail": 8}}.
    sheet : str
        The sheet of a workbook, or the data frame of an R file.
    encoding : str
        The encoding of a text file, such as "shift_jis".
    decimal : {".", ","}
        The decimal mark of a text file.
    date_order : {"dmy", "mdy"}
        How to read a date such as 03/04/2024.
    outputs : list of paths
        Reports to write, as by `Audit.save`. Those that a settings file names are not written.
    title, model_name, model_version, author, reviewer : str
        Text for the report's heading and its sign-off block, of up to 200 characters each.
    row_name : str, default "rows"
        What the rows are, in the plural, such as "patients".
    detail : {"summary", "standard", "full"}, default "standard"
        The printed report's length: one page, the report, or the report with all that can be looked up.
    logo : path
        A PNG or JPEG for page one.
    accent : str, default "#1f4e79"
        The report's accent colour.
    paper : {"a4", "letter"}, default "a4"
        The size of the PDF's pages.
    templates : path
        A folder of templates that replace the shipped ones of the same name.
    show_levels : list of str, or str with commas
        Columns that identify people, and whose levels are to be printed and not numbered.
    embed_data : bool, default False
        Whether PDF, HTML and email reports carry the audited columns.
    scheduler : str
        The address of a Dask cluster to run the passes over the rows.
    **unknown
        Any other keyword is refused with a hint. `claim`, `baseline` and `output` count as their plurals.

    Returns
    -------
    Audit
        The claims with their verdicts, the checks, and the means to save a report.

    Raises
    ------
    ReportgenError
        If the data, the model or an option cannot be used. The message says what to do.

    Examples
    --------
    Two inputs are nearly copies of each other. The fit supports a claim about their sum, and none about
    either one.

    >>> import reportgen
    >>> from reportgen.demo import TEN_MONTHS
    >>> claims = ["chandana > 0", "nakshatra + chandana > 0"]
    >>> audit = reportgen.audit(TEN_MONTHS, "vasant ~ nakshatra + chandana", claims=claims)
    >>> for claim in audit.claims[:2]:
    ...     print(claim.verdict)
    not_established
    supported
    """
    given = dict(locals())  # Every argument by its name, since no other variable exists yet.
    for name in ("source", "X", "y", "sample_weight", "unknown"):
        del given[name]
    if "fail_on" in unknown:
        raise ReportgenError("fail_on sets the command's exit status. In Python, use audit.failing(verdict).")
    settings = resolve(source, given | unknown)
    check_something_to_audit(settings)
    paths = [] if settings.outputs_named_by else output_paths(settings.run.outputs, settings.run.sources)
    result = audit_with(settings, X=X, y=y, sample_weight=sample_weight)
    result.save(*paths)
    return result


def audit_with(settings: Settings, **fitted_on: object) -> Audit:
    """The audit that checked settings describe. `fitted_on` is an estimator's X, y and sample_weight."""
    run = settings.run
    previous = run.previous if isinstance(run.previous, Audit | None) else load(run.previous)
    job = job_from(run.data, settings.options, fitted_on, run.reported, run.model, run.covariance)
    job = with_fitted_baselines(with_labels(job, run.data, run.dictionary), settings.fitted_baselines)
    with ThreadPoolExecutor(1) as pool:  # A large file is hashed while it is audited.
        hashes = pool.submit(hashes_of_files, run.audited)
        record = pipeline.compute(job, settings.presentation, run.data, run.new_data, run.scheduler)
        record = replace(record, provenance=replace(record.provenance, file_hashes=hashes.result()))
    if previous or settings.remarks.responses or settings.remarks.findings:
        from reportgen.archive.review import with_review

        record = with_review(record, settings.remarks, previous.record if previous else None)
    embedded = None
    if run.embed_data and record.model.no_rows:
        raise ReportgenError(f"There are no rows to embed, because {record.model.no_rows.reason}.")
    if run.embed_data:
        from reportgen.inputs.export import export

        embedded = export(job, record.structure)
    return Audit(record, run.templates, embedded, paths_among(run.sources))


def load(report: FilePath) -> Audit:
    """Open the audit that a stored report carries, to inspect it or to save it in another format.

    Nothing is recomputed: `verify` does that.

    Parameters
    ----------
    report : path
        A PDF, HTML, JSON or email report, from this release or an earlier one.

    Returns
    -------
    Audit
        The stored findings, with the data if the report carries them.

    Examples
    --------
    >>> import reportgen
    >>> from reportgen.demo import TEN_MONTHS
    >>> reportgen.audit(TEN_MONTHS, "vasant ~ nakshatra").save("audit.json")
    >>> round(reportgen.load("audit.json").coefficients["nakshatra"].estimate, 2)
    1.5
    """
    from reportgen.archive.stored import open_report

    stored = open_report(report)
    stored.check_consistent()
    return Audit(stored.record, data=stored.data)


def verify(
    report: FilePath | Audit,
    data: object = None,
    *,
    model: FilePath | None = None,
    reported: object = None,
    covariance: object = None,
    new_data: object = None,
    X: object = None,
    y: object = None,
    sample_weight: object = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    **unknown: Never,
) -> "Verification":
    """Recompute a report from its data or its fitted model, and compare the two.

    This is not a signature: it does not show who made the report.

    Parameters
    ----------
    report : path or Audit
        A PDF, HTML, JSON or email report.
    data : path, frame or fitted model
        What was audited, or an `audit.toml` that names it. By default, the data that the report carries.
    model : path
        The model that R saved, if the audit had one beside its data.
    reported, covariance : path or frame
        The coefficients and their covariance, if the audit had those and no data.
    new_data : path or frame
        The rows that the model will be used on, if the audit had them.
    X, y, sample_weight : array or frame
        What a scikit-learn estimator was fitted on.
    sheet, encoding, decimal, date_order : str
        As in `audit`. They replace the stored options, for a copy of the data that was saved another way.
    **unknown
        Any other keyword is refused, since the report's own options are used.

    Returns
    -------
    Verification
        True if nothing differs and every verdict was confirmed. It lists the `differences`, what was
        `not_compared`, an earlier method's verdicts that are `unconfirmed`, and `notes` on what it does not
        vouch for. Print it for the details.

    Examples
    --------
    >>> import reportgen
    >>> from reportgen.demo import TEN_MONTHS
    >>> reportgen.audit(TEN_MONTHS, "vasant ~ nakshatra").save("audit.json")
    >>> bool(reportgen.verify("audit.json", TEN_MONTHS))
    True
    >>> edited = TEN_MONTHS | {"vasant": sorted(TEN_MONTHS["vasant"])}
    >>> bool(reportgen.verify("audit.json", edited))
    False
    """
    from reportgen.archive.stored import StoredReport, open_report
    from reportgen.archive.verification import verify_report

    reading = {"sheet": sheet, "encoding": encoding, "decimal": decimal, "date_order": date_order}
    if unknown:
        name = min(unknown)
        hint = suggestion(name, ["data", "model", "reported", "covariance", "new_data", *reading])
        raise ReportgenError(f"verify uses the report's own options, so it takes no '{name}'. {hint}")
    stored = StoredReport("json", report.record) if isinstance(report, Audit) else open_report(report)
    sources = RunOptions(data=data, new_data=new_data, model=model, covariance=covariance, reported=reported)
    return verify_report(stored, sources, {"X": X, "y": y, "sample_weight": sample_weight}, reading)


def diff(old: FilePath | Audit, new: FilePath | Audit) -> "Changes":
    """List what changed between two audits: verdicts first, then groups, coefficients, checks and data.

    Parameters
    ----------
    old, new : path or Audit
        Each is an audit, or a PDF, HTML, JSON or email report.

    Returns
    -------
    Changes
        Print it for the list.

    Examples
    --------
    >>> import reportgen
    >>> from reportgen.demo import TEN_MONTHS
    >>> old = reportgen.audit(TEN_MONTHS, "vasant ~ nakshatra")
    >>> new = reportgen.audit(TEN_MONTHS, "vasant ~ nakshatra + chandana")
    >>> print(reportgen.diff(old, new))  # doctest: +ELLIPSIS
    Changed verdicts
      Supported -> not established: ...
    """
    from reportgen.archive.changes import changes

    old_audit = old if isinstance(old, Audit) else load(old)
    new_audit = new if isinstance(new, Audit) else load(new)
    return changes(old_audit.record, new_audit.record)


def register(folder: FilePath, *outputs: FilePath) -> "Register":
    """List every stored report in a folder and below it, with what changed since its model's previous audit.

    Parameters
    ----------
    folder : path
        It holds PDF, HTML, JSON or email reports, of any release. A file that cannot be read is listed.
    *outputs : path
        Each ends in .html or .xlsx. It can replace only a file that reportgen wrote and nobody has changed.

    Returns
    -------
    Register
        Print it for a line on each audit.

    Examples
    --------
    >>> import os
    >>> import reportgen
    >>> from reportgen.demo import TEN_MONTHS
    >>> os.mkdir("reports")
    >>> reportgen.audit(TEN_MONTHS, "vasant ~ nakshatra", model_name="Sales").save("reports/sales.json")
    >>> [entry.model for entry in reportgen.register("reports", "register.html").entries]
    ['Sales']
    """
    from reportgen.archive.register import make_register

    if not isinstance(folder, str | os.PathLike):
        raise ReportgenError(f"A folder is given by its path, and not as a {type(folder).__name__}.")
    return make_register(expand_home(folder), outputs)
