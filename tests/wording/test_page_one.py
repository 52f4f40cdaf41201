"""Page one decides, says why, and fits."""

import email
import email.policy
import re

import numpy as np
import pypdf
import pytest
import statsmodels.formula.api as smf
from support import BOTH, EXAMPLES, TEN_MONTHS, design, document, normal

import reportgen
from reportgen.rendering import pdf, printer
from reportgen.wording.document import Document

DATA = design(200)


@pytest.fixture(scope="module")
def mix():
    return reportgen.audit(EXAMPLES / "marketing-mix" / "audit.toml")


def page_one(audit):
    return Document(audit.record).answer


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
    expected = re.findall(r"\w+", page_one(audit).headline.lower())
    for text in (repr(audit), below_title, message.get_body().get_content(), notebook):
        assert re.findall(r"\w+", text.lower())[: len(expected)] == expected
        assert page_one(audit).overlap in " ".join(text.split())


@pytest.mark.parametrize(
    ("formula", "claims", "headline", "overlap"),
    [
        ("y ~ a + c", [], "Ready to quote: every input has a clear effect", "None that matters"),
        ("y ~ a + b + c", [], "Ready with conditions: overlap blurs some effects", "The overlap matters"),
        (
            "y ~ a + b + c",
            ["c < 0"],
            "Ready to quote: the author’s claim holds",
            "Overlap does not touch claim 1: c has a variance inflation factor (VIF) of 1.01.",
        ),
        (
            "y ~ a + b + c",
            ["c > 0"],
            "Not ready: the data contradict claim 1",
            "Overlap does not touch claim 1: c has a variance inflation factor (VIF) of 1.01.",
        ),
        (
            "y ~ a + b + c",
            ["b > 0"],
            "Not ready: the author’s claim does not hold as written",
            "claim 1 in doubt",
        ),
        (
            "y ~ a + b + c",
            ["c < 0", "b > 0"],
            "Ready with conditions: one of two claims holds",
            "claim 2 in doubt",
        ),
    ],
)
def test_it_gives_its_reason_and_says_whether_overlap_matters(formula, claims, headline, overlap):
    answer = document(DATA, formula, claims=claims).answer
    assert answer.headline == headline
    assert overlap in answer.overlap


@pytest.mark.parametrize(("sign", "words"), [(1, "move together"), (-1, "move in opposite directions")])
def test_it_says_which_way_a_pair_moves(sign, words):
    assert f"a and b {words}" in document(DATA.assign(b=sign * DATA.b), "y ~ a + b").answer.overlap


@pytest.mark.parametrize(
    ("new_data", "reason", "kinds"),
    [
        (None, "no inputs overlap enough to matter", set()),
        (design(200, seed=1), "the new rows are like the fitted ones", set()),
        (DATA.assign(c=DATA.c + 1), "the new rows differ from the fitted ones", {"shift"}),
    ],
    ids=["none", "alike", "shifted"],
)
def test_new_rows_are_called_alike_only_if_they_are(new_data, reason, kinds):
    told = document(DATA, "y ~ a + c", purpose="prediction", new_data=new_data)
    assert told.answer.headline.endswith(f": {reason}")
    assert {each.kind for each in told.findings} & {"shift", "extrapolation"} == kinds


@pytest.mark.parametrize(
    ("purpose", "mark"), [("prediction", "Not ready"), ("explanation", "Ready with conditions")]
)
def test_new_rows_that_part_a_pair_leave_the_pattern(purpose, mark):
    data = normal(300, "a b y").assign(b=lambda d: d.a + 0.6 * d.b, y=lambda d: d.y + d.a + d.b)
    parted = data[["a"]].assign(b=2 * data.b.mean() - data.b)  # Each input alone is spread as before.
    told = document(data, "y ~ a + b", purpose=purpose, new_data=parted)
    assert told.answer.headline == f"{mark}: the new rows leave the fitted pattern"
    assert told.findings[0].kind == "extrapolation"


def test_a_reversal_is_told_even_where_nothing_overlaps_much():
    data = normal(500, "tries wins pay").assign(wins=lambda d: d.tries + d.wins)
    told = document(data.assign(pay=data.pay + 3 * data.wins - data.tries), "pay ~ tries + wins")
    assert "the effect of tries reverses with wins held fixed" in told.answer.overlap


def test_an_exact_relation_and_a_near_one_are_told_apart():
    told = document(DATA.assign(twice=2 * DATA.a), "y ~ a + twice + b")
    assert told.answer.overlap.startswith("a and twice are tied exactly. b moves with them.")


def test_the_largest_effect_is_one_that_can_be_quoted_and_names_its_rivals():
    data = normal(200, "a b c y")
    told = document(data.assign(y=data.y + data.a - 3 * data.b + 2.98 * data.c), "y ~ a + b + c")
    assert told.answer.largest in [
        f"{x}, for the steps in the chart. The effect of {y} may be as large." for x, y in ("bc", "cb")
    ]
    assert document(TEN_MONTHS, BOTH).answer.largest.startswith("nakshatra and chandana together")


def test_claims_with_one_replacement_share_a_step_and_its_wording():
    told = document(TEN_MONTHS, BOTH, claims=["chandana > 0", "nakshatra > 0"])
    first, second = told.rulings
    assert told.answer.steps == ["Replace claims 1 and 2 with the wording below."]
    assert "about 1.5 higher for each rise of 1 in both nakshatra and chandana" in first.detail
    assert second.detail.endswith("Use the wording under claim 1.")


def test_a_fragile_bound_is_not_replaced_by_the_interval_that_agreed_with_it():
    data = normal(60, "a y").assign(y=lambda d: d.y + 2 * d.a)
    bound = round(smf.ols("y ~ a", data).fit().conf_int().loc["a", 0] - 0.001, 4)
    told = document(data, "y ~ a", claims=[f"a > {bound}"])
    (ruling,) = told.rulings
    assert ruling.result.mark.word == "Fragile"
    assert float(ruling.detail.split("between ")[1].split()[0]) < bound
    assert "95% interval" not in " ".join([ruling.detail, *told.other_results])


def test_words_of_cause_are_supported_only_as_an_association():
    (ruling,) = document(DATA, "y ~ a + c", claims=[{"claim": "a > 0", "sentence": "a lifts y"}]).rulings
    assert (ruling.result.mark.word, ruling.qualifier) == ("Supported", "as an association")


def test_weak_evidence_for_a_covariate_sets_no_condition():
    data = normal(100, "a b y")
    noise = smf.ols("y ~ a + b", data).fit()
    told = document(data.assign(y=noise.resid + data.a + 2.02 * noise.bse.b * data.b), "y ~ a + b")
    assert [each.standing.word for each in told.results.separate] == ["Supported", "Borderline"]
    assert (told.record.decision, told.findings) == ("ready", [])


def test_nothing_is_offered_from_a_model_that_does_not_reproduce():
    told = document(DATA, "y ~ a + c", reported={"a": 5.0, "c": -0.6})
    assert (told.answer.mark.word, told.quotes, told.other_results) == ("Not ready", [], [])
    assert [step.split()[0] for step in told.answer.steps] == ["Ask"]


def test_a_fit_with_nothing_to_quote_is_called_inconclusive():
    assert "inconclusive" in document(normal(50, "a b y"), "y ~ a + b").answer.steps[0]


def test_a_changing_hazard_ratio_gets_its_advice_once():
    actions = [each.action for each in document(EXAMPLES / "relapse" / "audit.toml").findings]
    assert " ".join(actions).count("early and late follow-up") == 1


def test_an_input_that_the_controls_absorb_is_named():
    shop = np.arange(120) // 6
    data = normal(120, "x z y").assign(shop=shop, big=(shop > 9) * 1, z=lambda d: d.z + 5 * shop)
    told = document(data, "y ~ x * big + z + C(shop)", claims=["big > 0"])
    assert told.rulings[0].detail == "Allowing for shop leaves no variation in big."
    assert "of the variation in z, so its estimate rests on what is left" in told.answer.overlap


def test_a_cox_model_counts_its_events():
    audit = reportgen.audit(DATA.assign(t=DATA.cost), "Surv(t, event) ~ a + c")
    assert f"200 rows · {DATA.event.sum()} events" in page_one(audit).byline


def test_coefficients_alone_are_at_best_ready_with_conditions():
    fit = smf.ols("y ~ a + c", DATA).fit()
    told = document(reported=fit.params, covariance=fit.cov_params(), claims=["c < 0"])
    assert (told.answer.mark.word, told.rulings[0].result.mark.word) == (
        "Ready with conditions",
        "Unchallenged",
    )
    assert told.rulings[0].claim == "Higher c goes with lower values of the linear predictor."
    assert told.findings[0].text.startswith("No row was examined")


def test_the_steps_deal_with_every_failed_claim_and_the_gravest_finding_is_first(mix):
    assert set(re.findall(r"\b\d\b", " ".join(page_one(mix).steps))) == set("2345")
    assert [finding.mark.word for finding in Document(mix.record).findings][:3] == ["High", "High", "Medium"]


def test_a_verdict_follows_its_claim_and_there_is_no_jargon(mix, tmp_path, monkeypatch):
    (first, *_), prints = printed(mix, tmp_path, monkeypatch)
    order = ["campaign lifts sales", "Supported", "works harder", "Not established", "lift sales", "Fragile"]
    assert sorted(order, key=first.index) == order
    assert not re.search("(?i)challenge|HC3|HAC|standard error|singular", first)
    assert first.index("VIF") == first.index("(VIF)") + 1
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
    assert "store" in Document(broken.record).findings[0].action
    assert "store" not in str([page_one(unharmed).lines, Document(unharmed.record).findings])


def test_no_finding_contradicts_a_claim_that_the_likelihood_ratio_supports():
    data = normal(400, "x").assign(treated=[0, 1] * 200)
    data["ill"] = ((data.index % 10 == 0) & (data.treated == 0)).astype(int)
    audit = reportgen.audit(data, "ill ~ treated + x", family="binomial", claims=["treated < 0"])
    assert (audit.claims[0].likelihood_ratio, audit.record.decision) == (True, "ready")
    assert {finding.mark.word for finding in Document(audit.record).findings} == {"Low"}


@pytest.mark.parametrize("paper", ["a4", "letter"])
def test_a_crowded_summary_fits_one_page_and_keeps_the_worst_claims(paper, tmp_path, monkeypatch):
    wordy = "The author has a great deal to say about this input. " * 4
    claims = [{"claim": f"c < {k / 10}", "sentence": wordy} for k in range(14)]
    claims.append({"claim": "c > 0", "sentence": "The last one is wrong."})
    options = {"claims": claims, "paper": paper, "title": "A long title " * 9}
    (page,), _ = printed(
        reportgen.audit(DATA, "y ~ a + b + c + g", **options, detail="summary"), tmp_path, monkeypatch
    )
    assert all(
        words in page for words in ("The last one is wrong.", "none with a worse verdict", "None shows cause")
    )
    assert "Signature" not in page
    pages, _ = printed(reportgen.audit(DATA, "y ~ a + b + c + g", **options), tmp_path, monkeypatch)
    assert " ".join(pages).count("Tested as") == len(claims)


def test_a_full_report_prints_what_a_browser_folds(mix, tmp_path, monkeypatch):
    standard, _ = printed(mix, tmp_path, monkeypatch)
    full, _ = printed(
        reportgen.audit(EXAMPLES / "marketing-mix" / "audit.toml", detail="full"), tmp_path, monkeypatch
    )
    assert len(standard) <= 4
    for heading in ("Every claim and stress test", "Belsley", "Ridge and principal components"):
        assert (heading in " ".join(standard), heading in " ".join(full)) == (False, True)


def test_a_result_that_the_author_claims_is_not_told_again():
    told = document(DATA, "y ~ a + c", claims=["a > 0.1"])
    assert [each.name for each in told.results.to_quote] == ["c"]
