"""Page one decides, says why, and fits."""

import email
import email.policy
import re

import numpy as np
import pypdf
import pytest
import statsmodels.formula.api as smf
from support import BOTH, EXAMPLES, TEN_MONTHS, design, normal

import reportgen
from reportgen.rendering import pdf, printer
from reportgen.wording.document import Document

DATA = design(200)


@pytest.fixture(scope="module")
def mix():
    return reportgen.audit(EXAMPLES / "marketing-mix" / "audit.toml")


def page_one(audit):
    return Document(audit.record).decision


def printed(audit, folder, monkeypatch):
    """The text of each page, and how many prints it took."""
    jobs = []
    monkeypatch.setattr(pdf, "print_job", lambda job: jobs.append(job) or printer.print_here(job))
    audit.save(folder / "audit.pdf")
    pages = pypdf.PdfReader(folder / "audit.pdf").pages
    return [" ".join(page.extract_text().split()) for page in pages], len(jobs)


def test_every_format_leads_with_the_same_decision(tmp_path):
    audit = reportgen.audit(TEN_MONTHS, BOTH, claims=["nakshatra + chandana < 0"])
    audit.save(tmp_path / "a.md", tmp_path / "a.eml")
    message = email.message_from_bytes((tmp_path / "a.eml").read_bytes(), policy=email.policy.default)
    _, _, below_title = (tmp_path / "a.md").read_text("utf-8").partition("\n")
    notebook = re.sub("<[^>]*>", "", audit._repr_html_())
    expected = re.findall(r"\w+", f"not ready {page_one(audit).conclusion}".lower())
    for text in (repr(audit), below_title, message.get_body().get_content(), notebook):
        assert re.findall(r"\w+", text.lower())[: len(expected)] == expected


@pytest.mark.parametrize(
    ("formula", "claims", "expected"),
    [
        ("y ~ a + c", [], "Overlap is no concern"),
        ("y ~ a + b + c", [], "Overlap changes the conclusions: a and b"),
        ("y ~ a + b + c", ["c < 0"], "Overlap does not change it, although a and b"),
        ("y ~ a + b + c", ["c > 0"], "Overlap is not the reason, although a and b"),
        ("y ~ a + b + c", ["c < 0", "b > 0"], "too weak for C2. Overlap is the reason: a and b"),
        ("y ~ a + b + c", ["c > 0", "b > 0"], "Overlap is the reason for C2: a and b"),
    ],
)
def test_it_says_whether_overlap_matters(formula, claims, expected):
    assert expected in page_one(reportgen.audit(DATA, formula, claims=claims)).conclusion


def test_a_pair_is_supported_only_together():
    conclusion = page_one(reportgen.audit(TEN_MONTHS, BOTH)).conclusion
    assert "The fit supports a statement about them together" in conclusion
    assert "from −34.2 to 27.7" in conclusion


def test_the_replacement_wording_is_a_claim_that_stands():
    (step, *_) = page_one(reportgen.audit(TEN_MONTHS, BOTH, claims=["chandana > nakshatra"])).steps
    assert step.startswith("Replace the claim about")
    assert "1.5" in step
    assert "0.8 to 2.2" in step


def test_nothing_is_offered_from_a_model_that_does_not_reproduce():
    decision = page_one(reportgen.audit(DATA, "y ~ a + c", reported={"a": 5.0, "c": -0.6}))
    assert (decision.mark.word, decision.quotes) == ("Not ready", [])
    assert "can be quoted" not in decision.conclusion
    assert [step.split()[0] for step in decision.steps] == ["Ask", "Audit"]


def test_claims_with_one_replacement_share_a_step():
    steps = page_one(reportgen.audit(TEN_MONTHS, BOTH, claims=["chandana > 0", "nakshatra > 0"])).steps
    assert steps[0].startswith(
        "Replace the claim about chandana (C1) and the claim about nakshatra (C2) with"
    )
    assert sum("Replace" in step for step in steps) == 1


def test_groups_with_nothing_to_quote_share_a_step():
    data = normal(60, "a b c d y", seed=2).assign(b=lambda d: d.a + d.b / 20, d=lambda d: d.c + d.d / 20)
    steps = page_one(reportgen.audit(data, "y ~ a + b + c + d")).steps
    (step,) = (each for each in steps if each.startswith("Do not quote"))
    assert set(re.findall(r"\b[a-d]\b", step.partition(", nor")[0])) == set("abcd")


def test_a_cox_model_counts_its_events():
    audit = reportgen.audit(DATA.assign(t=DATA.cost), "Surv(t, event) ~ a + c")
    assert f"200 rows · {DATA.event.sum()} events" in page_one(audit).byline


def test_only_a_set_whose_claim_stands_is_said_to_be_supported():
    audit = reportgen.audit(EXAMPLES / "marketing-mix" / "data.csv", "sales ~ tv + video + radio + radio_fee")
    assert "The fit supports a statement about tv and video together" in page_one(audit).conclusion


def test_coefficients_alone_are_at_best_ready_with_conditions():
    fit = smf.ols("y ~ a + c", DATA).fit()
    decision = page_one(reportgen.audit(reported=fit.params, covariance=fit.cov_params(), claims=["c < 0"]))
    assert (decision.mark.word, decision.claims[0].mark.word) == ("Ready with conditions", "Unchallenged")
    assert decision.cautions[0].startswith("No row was examined")


def test_the_steps_deal_with_every_failed_claim_gravest_first(mix):
    steps = page_one(mix).steps
    assert len(steps) == 3
    assert set(re.findall(r"C\d", " ".join(steps))) == {"C2", "C3", "C4", "C5"}
    assert [finding.mark.word for finding in Document(mix.record).findings][:3] == ["High", "High", "Medium"]


def test_a_verdict_follows_its_claim_and_there_is_no_jargon(mix, tmp_path, monkeypatch):
    (first, *_), prints = printed(mix, tmp_path, monkeypatch)
    order = ["campaign lifts sales", "Supported", "works harder", "Not established", "lift sales", "Fragile"]
    assert sorted(order, key=first.index) == order
    assert not re.search("(?i)challenge|HC3|HAC|standard error|VIF|singular", first)
    assert prints == 1


def test_a_found_column_is_named_only_where_it_changes_a_verdict():
    rng = np.random.default_rng(4)
    store = np.repeat(np.arange(12), 40)
    data = normal(480, "x z y").assign(store=[f"s{k}" for k in store])
    data = data.assign(
        x=data.x / 9 + rng.normal(size=12)[store], y=data.y + data.z + rng.normal(size=12)[store]
    )
    data = data.sample(frac=1, random_state=0)
    broken, unharmed = (reportgen.audit(data, formula) for formula in ("y ~ x + z", "y ~ z"))
    assert broken.claims[0].cause == "hidden_units"
    assert "store" in " ".join(page_one(broken).steps)
    assert "store" not in str(page_one(unharmed))


def test_no_finding_contradicts_a_claim_that_the_likelihood_ratio_supports():
    data = normal(400, "x").assign(treated=[0, 1] * 200)
    data["ill"] = ((data.index % 10 == 0) & (data.treated == 0)).astype(int)
    audit = reportgen.audit(data, "ill ~ treated + x", family="binomial", claims=["treated < 0"])
    document = Document(audit.record)
    assert (audit.claims[0].likelihood_ratio, audit.record.decision) == (True, "ready")
    assert {finding.mark.word for finding in document.findings} == {"Low"}


@pytest.mark.parametrize("paper", ["a4", "letter"])
def test_a_crowded_page_fits_and_keeps_the_worst_claims(paper, tmp_path, monkeypatch):
    wordy = "The author has a great deal to say about this input. " * 4
    claims = [{"claim": f"c < {k / 10}", "sentence": wordy} for k in range(14)]
    claims.append({"claim": "c > 0", "sentence": "The last one is wrong."})
    audit = reportgen.audit(DATA, "y ~ a + b + c + g", claims=claims, paper=paper, title="A long title " * 9)
    (first, *_), prints = printed(audit, tmp_path, monkeypatch)
    assert all(
        words in first for words in ("The last one is wrong.", "which all hold", "No result shows cause")
    )
    assert prints == 1


def test_a_page_that_runs_over_is_given_less_room(mix, tmp_path, monkeypatch):
    (tmp_path / "own" / "sections").mkdir(parents=True)
    for name in ("claims", "groups", "remedies", "checks", "appendix"):  # Only page one matters here.
        (tmp_path / "own" / "sections" / f"{name}.html.j2").touch()
    style = '{% include "default/report.css.j2" %} header { padding-top: 110pt; }'
    (tmp_path / "own" / "report.css.j2").write_text(style)
    (first, *_), prints = printed(reportgen.Audit(mix.record, tmp_path / "own"), tmp_path, monkeypatch)
    assert "No result shows cause" in first
    assert prints > 1
