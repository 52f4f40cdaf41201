"""Columns that identify people are known, and are never chosen as inputs."""

import pandas as pd
import pytest

from reportgen.inputs.tables import open_table
from reportgen.inputs.tables.base import Role, by_name

FIRST_NAMES = ["Ada", "Ben"]
FULL_NAMES = ["Ada Okoro", "Dr. Lind", "Marsh, Cleo"]
PEOPLE = [
    *((name, FIRST_NAMES) for name in ("employee", "Patient", "customers", "name", "NAME", "manager")),
    *((name, FIRST_NAMES) for name in ("FirstName", "last_name", "surname", "fname", "Name (first)")),
    *(
        (name, FIRST_NAMES)
        for name in ("patient_id", "PATIENTID", "customer no", "Employee.Name", "userName")
    ),
    *((name, FIRST_NAMES) for name in ("name of patient", "Patient's name", "driver_name", "customer #")),
    *((name, FULL_NAMES) for name in ("attending_physician", "owner", "approved_by", "ｎａｍｅ")),
    *((name, [17, 18]) for name in ("patient", "Subject", "EmployeeNumber", "empno", "USUBJID")),
    ("subject", ["S01", "S02"]),
    ("patient", ["Patient A", "Patient B"]),
    ("home_phone", ["(555) 010-0199", "(555) 010-0123"]),
    ("anything", ["nobody", "Ada <ada@example.org>"]),
]
NOT_PEOPLE = [
    *((name, FIRST_NAMES) for name in ("product_name", "state_name", "tournament", "username_style")),
    *((name, ["Female", "Male"]) for name in ("patient_sex", "customer_segment", "sex_of_patient")),
    *(
        (name, [17, 18])
        for name in ("customers", "employee_count", "staff", "n_patients", "cost_per_patient")
    ),
    *((name, [0, 1]) for name in ("patient", "customer")),
    ("customer", [0.0, 1.0]),
    ("customer", [True, False]),
    ("student", ["Yes", "No", "unknown"]),
    ("member", ["member", "non-member"]),
    ("owner", ["First Owner", "Second Owner"]),
    ("subject", ["Maths", "History"]),
    ("phone", ["Android", "iPhone 12"]),
    ("dose", ["5@2.5mg", "5@10mg"]),
]


@pytest.mark.parametrize(("name", "levels"), PEOPLE)
def test_people_are_marked_and_not_chosen(name, levels):
    table = open_table({name: levels * 20})
    assert table.read(by_name({name: Role.CATEGORY})).columns[name].identifies_people
    assert table.choose_inputs([]).left_out == {name: "an identifier"}


@pytest.mark.parametrize(("name", "levels"), NOT_PEOPLE)
def test_what_describes_or_counts_people_is_an_input(name, levels):
    table = open_table({name: levels * 20})
    assert not table.read(by_name({name: Role.CATEGORY})).columns[name].identifies_people
    assert table.choose_inputs([]).inputs == (name,)


def test_a_categorical_of_people_is_not_chosen():
    assert (
        open_table(pd.DataFrame({"employee": FIRST_NAMES * 20}, dtype="category")).choose_inputs([]).inputs
        == ()
    )


def test_a_measurement_under_the_name_of_a_person():
    table = open_table({"patient": [0.5, 2.25, 1.75]})
    assert table.choose_inputs([]).inputs == ("patient",)
    assert not table.read(by_name({"patient": Role.EITHER})).columns["patient"].identifies_people
