"""Reports that earlier releases made of files which they read wrongly."""

import json
import re
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
import pyreadstat
import pytest
import statsmodels.formula.api as smf
from msgspec.structs import replace
from support import design

import reportgen
from reportgen.archive import verification
from reportgen.wording.statements import with_texts

FIXTURES = Path(__file__).parents[1] / "fixtures"
LABELLED = FIXTURES / "version-1-labelled.sav"


def verify(name, data):
    return reportgen.verify(FIXTURES / f"version-1-{name}.json", data)


def mixed():
    return pd.read_csv(FIXTURES / "version-1-mixed.csv")


def nudged(data, column):
    return data.assign(**{column: data[column] + 0.01 * (data.index == 7)})


def assert_read_differently(result, words):
    assert (result.differences, result.ok) == ((), False)
    assert "read the data differently" in result.not_compared[0]
    assert words in result.unconfirmed[0]
    assert any(
        re.search(r": .*(for each rise of .* in a\b| a goes with )", line) for line in result.unconfirmed
    )


@pytest.mark.parametrize(("name", "column"), [("stamps", "stamp"), ("labels", "region")])
def test_labels_that_are_now_dates_or_merged(name, column):
    assert_read_differently(verify(name, mixed()), f"reads {column} differently")
    for edited in (nudged(mixed(), "y"), nudged(mixed(), "a"), mixed()[1:]):
        assert verify(name, edited).differences


@pytest.mark.parametrize(
    "labels", [{"Cy Oz": "Bo Li"}, {"Cy Oz": "Di Wu"}, {"Ann Ek": 1, "Bo Li": 2, "Cy Oz": 3}]
)
def test_labels_that_someone_has_changed_are_a_difference(labels):
    data = mixed()
    data["employee"] = [labels.get(name, name) for name in data.employee]
    assert verify("people", data).differences


def edited_labelled_file(folder, column):
    data, metadata = pyreadstat.read_sav(LABELLED, disable_datetime_conversion=True)
    pyreadstat.write_sav(
        nudged(data, column),
        folder / "edited.sav",
        variable_value_labels=metadata.variable_value_labels,
        variable_format={"wait": "TIME8"},
    )
    return folder / "edited.sav"


def test_durations_that_are_now_numbers(tmp_path):
    assert_read_differently(verify("durations", LABELLED), "reads wait differently")
    assert verify("durations", edited_labelled_file(tmp_path, "y")).differences


def test_a_labelled_outcome_whose_event_is_now_yes(tmp_path, edited):
    assert_read_differently(verify("event", LABELLED), "takes bought = No as the event")
    assert verify("event", edited_labelled_file(tmp_path, "a")).differences
    for change in (
        lambda record: record["coefficients"]["a"].update(estimate=-0.5),
        lambda record: record["model"].update(event="Yes"),
    ):
        assert reportgen.verify(edited(FIXTURES / "version-1-event.json", change), LABELLED).differences


def test_the_stored_event_is_fitted_and_not_just_mirrored():
    data = design().assign(bought=lambda d: d.event.map({0: "No", 1: "Yes"}))
    options = {"family": "binomial", "link": "cloglog"}  # Its fits for the two events are not mirror images.
    today = reportgen.audit(data, "bought ~ a", **options).record
    other = reportgen.audit(data, "I(bought == 'No') ~ a", **options).record
    stored = replace(other, method_version=1, options=today.options, model=replace(today.model, event="No"))
    result = reportgen.verify(reportgen.Audit(with_texts(stored)), data)
    assert_read_differently(result, "takes bought = No as the event")


def test_sub_folders_that_are_now_read(tmp_path):
    (tmp_path / "later").mkdir()
    mixed()[:30].to_csv(tmp_path / "1.csv", index=False)
    assert verify("folder", tmp_path)
    mixed()[30:].to_csv(tmp_path / "later" / "2.csv", index=False)
    assert_read_differently(verify("folder", tmp_path), "48 rows in place of 30")
    nudged(mixed(), "y")[:30].to_csv(tmp_path / "1.csv", index=False)
    assert verify("folder", tmp_path).differences


def of_method_1(audit):
    return reportgen.Audit(replace(audit.record, method_version=1))


def test_an_objects_columns_that_are_now_named_otherwise():
    data = design()
    stored = of_method_1(reportgen.audit(smf.ols("y ~ x1 + a", data.assign(x1=data.c)).fit()))
    assert_read_differently(reportgen.verify(stored, smf.ols("y ~ a + c", data).fit()), "x1 is now c")
    assert reportgen.verify(stored, smf.ols("y ~ a + c", nudged(data, "y")).fit()).differences


def test_a_dask_frames_levels_that_are_now_in_another_order():
    data = design()[["y", "a", "g"]]
    stored = of_method_1(reportgen.audit(data.assign(g=pd.Categorical(data.g, list("rqp"))), "y ~ a + g"))
    assert_read_differently(reportgen.verify(stored, dd.from_pandas(data, 2)), "levels of g")
    assert reportgen.verify(stored, dd.from_pandas(nudged(data, "y"), 2)).differences


R_FILES = FIXTURES / "r"


@pytest.mark.parametrize("name", ["weibull", "feols_default", "femlm"])
def test_an_r_model_that_the_second_release_misread(name, tmp_path):
    report, models = FIXTURES / f"version-2-{name}.json", R_FILES / "models.rds"
    result = reportgen.verify(report, model=models)
    assert (result.differences, result.ok) == ((), False)
    assert "reads this model differently" in result.unconfirmed[0]

    record = json.loads(report.read_text("utf-8"))
    record["coefficients"]["a"]["estimate"] *= 1.1
    (tmp_path / "edited.json").write_text(json.dumps(record))
    assert reportgen.verify(tmp_path / "edited.json", model=models).differences


def test_codes_that_are_now_missing():
    report = FIXTURES / "version-2-declared.json"
    assert_read_differently(reportgen.verify(report, R_FILES / "declared.rds"), "declares missing")
    assert reportgen.audit(R_FILES / "declared.rds", "y ~ a + wave").record.rows.missing == {"wave": 12}


def test_a_later_release_that_reads_the_same_bytes_differently(tmp_path, monkeypatch):
    data, other = tmp_path / "data.csv", tmp_path / "other.csv"
    design().to_csv(data)
    nudged(design(), "y").to_csv(other)
    audit, misread = (reportgen.audit(each, "y ~ a + b") for each in (data, other))
    provenance = replace(misread.record.provenance, file_hashes=audit.record.provenance.file_hashes)
    stored = reportgen.Audit(replace(misread.record, provenance=provenance))
    monkeypatch.setattr(verification, "METHOD_VERSION", verification.METHOD_VERSION + 1)
    assert_read_differently(reportgen.verify(stored, data), "byte for byte")
    assert reportgen.verify(audit, other).differences
