import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import design, refusal

import reportgen
from reportgen import ReportgenError
from reportgen.inputs.settings import KEYS, resolve

START = 'data = "rows/data.csv"\nformula = "y ~ a + b"\n'
DATA = design(20)


@pytest.fixture
def toml(tmp_path):
    (tmp_path / "rows").mkdir()
    design().to_csv(tmp_path / "rows" / "data.csv", index=False)

    def write(text, encoding="utf-8"):
        (tmp_path / "audit.toml").write_bytes(text.encode(encoding))
        return tmp_path / "audit.toml"

    return write


@pytest.mark.parametrize("name", ["攻看胯拷", "Гале", "Zoë"])
def test_utf_8_is_never_taken_for_another_encoding(toml, name):
    settings = resolve(toml(f'{START}author = "{name}"\nlabels = {{ a = "shelf price [€]" }}\n'), {})
    assert (settings.presentation.author, settings.options.labels["a"].unit) == (name, "€")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_with_everything(toml, encoding):
    text = (
        'author = "Zoë"\nconfidence = 0.9\nclaims = ["a > b", { claim = "a > 0", sentence = "It helps." }]\n'
    )
    text += "[thresholds]\nvariance_inflation = { fail = 500 }\n"
    found = reportgen.audit(toml((START + text).replace("\n", "\r\n"), encoding))
    assert [each.sentence for each in found.claims[:2]] == [None, "It helps."]
    assert (found.record.presentation.author, found.record.options.confidence) == ("Zoë", 0.9)
    assert found.checks["variance_inflation"].status == "review"


def test_lists_are_written_with_commas_or_as_lists(toml):
    file = toml(START + 'controls = ["a"]\nlevels = [3, 1.5, "top"]')
    options = resolve(file, {"keep": "b, `c, d`"}).options
    assert (options.controls, options.keep, options.levels) == (("a",), ("b", "c, d"), ("3", "1.5", "top"))


def test_what_is_given_overrides_the_file(toml):
    assert list(reportgen.audit(toml(START), outcome="y", inputs="c, g").terms) == ["c", "g"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('wieghts = "w"', "Did you mean 'weights'?"),
        ("[thresholds]\nvariance_inflaton = { fail = 20 }", "Did you mean 'variance_inflation'?"),
        ("[thresholds]\npair_correlation = { review = 0.99 }", "no higher than fail"),
        ('[[claims]]\nclaim = "a > 0"\nby = "site"', "Move it above"),
        ('independent = true\ntime = "n"', "Keep one of them"),
        ("candidates = 0", "number of inputs that were searched"),
        ("confidence = 95", "such as 0.95"),
        ('family = "logistic"', "binomial"),
        ('accent = "red; }"', "#1f4e79"),
        ("title = “curly”", "straight quotes"),
        ('scheduler = "tcp://127.0.0.1:1"', "cannot name a scheduler"),
        ('outputs = ["../elsewhere.md"]', "outside its own folder"),
        ('logo = "rows/data.csv"', "PNG or JPEG"),
    ],
)
def test_refusals(toml, text, words):
    assert words in refusal(toml(START + text))


def test_an_unknown_keyword_is_refused():
    assert "Did you mean 'family'?" in refusal(DATA, "y ~ a", famly="poisson")


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["a", "g", "w", "", "a > 0", "HC1", "\0", "y ~ c"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["claim", "review", "pair_correlation"]), inner, max_size=2)
    ),
    max_leaves=3,
)


@settings(max_examples=400)
@given(
    st.dictionaries(
        st.sampled_from([key for key in KEYS if key not in ("scheduler", "formula")]), VALUES, max_size=2
    )
)
def test_any_settings_end_in_an_audit_or_a_refusal(options):
    with contextlib.suppress(ReportgenError):
        assert reportgen.audit(DATA, "y ~ a", **options).record.rows.used == 20


def test_a_family_and_a_link_may_have_capitals():
    model = reportgen.audit(design(), "event ~ a", family=" Binomial", link="PROBIT").record.model
    assert (model.family, model.link) == ("binomial", "probit")
