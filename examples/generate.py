"""Write the data of the examples that are simulated, or taken from statsmodels.

usage: python examples/generate.py
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit
from statsmodels.datasets import longley as longley_data

HERE = Path(__file__).parent


def urn():
    rng = np.random.default_rng(3)
    red = rng.integers(20, 95, size=400)
    table = pd.DataFrame({"first_count": red, "second_count": red, "red_drawn": rng.binomial(100, red / 100)})
    table.loc[16] = [61, 60, 84]
    return table


def salary():
    rng = np.random.default_rng(4)
    years = rng.integers(0, 35, size=300)
    level = (1 + 0.2 * years).round(1)
    age = (22 + years + rng.gamma(3, 4, 300)).round().astype(int)
    pay = (1500 + 500 * level + 100 * years + rng.normal(0, 300, 300)).round().astype(int)
    return pd.DataFrame({"salary": pay, "years": years, "job_level": level, "age": age})


def simulation(share, noise):
    """y depends on x1 alone, and x2 = share × x1 + noise."""
    rng = np.random.default_rng(11)
    x1, other, error = rng.normal(size=(3, 100)).round(4)
    return pd.DataFrame({"y": 1 + 2 * x1 + 0.5 * error, "x1": x1, "x2": share * x1 + noise * other}).round(5)


def longley():
    names = ["employed", "gnp_deflator", "gnp", "unemployed", "armed_forces", "population", "year"]
    return longley_data.load_pandas().data.set_axis(names, axis=1).convert_dtypes()


def healthy():
    rng = np.random.default_rng(6)
    area, age = rng.normal(72, 16, 240).round(), rng.integers(0, 60, 240)
    distance, heating = rng.gamma(4, 1.2, 240).round(1), rng.choice(["district", "electric", "gas"], 240)
    rent = 420 + 9 * area - 2.5 * age - 28 * distance - 70 * (heating == "electric") + rng.normal(0, 85, 240)
    columns = {"rent": rent.round(), "floor_area": area, "building_age": age, "km_to_centre": distance}
    return pd.DataFrame(columns).assign(heating=heating).convert_dtypes()


def marketing_mix():
    """Three years of weeks. TV and video share one budget, and all spend is in thousands."""
    rng, weeks = np.random.default_rng(20), 156
    campaign = np.maximum(70 + 14 * lfilter([1], [1, -0.6], rng.normal(size=weeks)), 15)
    tv, video = campaign + rng.normal(0, 0.9, (2, weeks))
    search, price = rng.gamma(9, 2.5, weeks), rng.normal(12, 0.6, weeks)
    radio = rng.integers(4, 30, weeks)
    posters = rng.gamma(12, 0.5, weeks)
    posters[101] = 31  # One launch week, in which sales jumped for other reasons.
    sales = 900 + 1.1 * tv + 0.8 * video + 3 * search - 38 * price + 0.6 * radio + rng.normal(0, 24, weeks)
    sales[101] += 135
    spend = {"tv": tv, "video": video, "search": search, "radio": radio, "radio_fee": 0.15 * radio}
    table = pd.DataFrame({"sales": sales, **spend, "posters": posters, "price": price}).round(2)
    table.insert(0, "week", pd.date_range("2023-01-02", periods=weeks, freq="7D"))
    return table


def scorecard():
    """Two bureaus score nearly the same history, and the sales channel almost fixes the product."""
    rng, rows = np.random.default_rng(8), 3000
    history = rng.normal(size=rows)
    bureau_a, bureau_b = (680 + 60 * history + rng.normal(0, 4, (2, rows))).round()
    utilisation = expit(-0.3 - 0.4 * history + rng.normal(size=rows)).round(2)
    income = np.exp(rng.normal(10.6, 0.45, rows)).round(-2)
    late = rng.poisson(np.exp(-1 - 0.4 * history))
    housing = rng.choice(["mortgage", "owner", "renter"], rows, p=[0.4, 0.2, 0.4])
    channel = rng.choice(["branch", "broker", "dealer", "online"], rows, p=[0.3, 0.2, 0.2, 0.3])
    product = np.where((channel == "dealer") ^ (rng.random(rows) < 0.008), "car loan", "personal loan")
    risk = -3 - 0.8 * history + 1.3 * utilisation + 0.3 * late - 0.5 * np.log(income / 40_000)
    risk += 0.5 * (housing == "renter") + 0.6 * (channel == "broker")
    columns = {
        "defaulted": np.where(rng.random(rows) < expit(risk), "yes", "no"),
        "bureau_a": bureau_a,
        "bureau_b": bureau_b,
        "utilisation": utilisation,
        "late_payments": late,
        "income": income,
        "housing": housing,
        "channel": channel,
        "product": product,
    }
    return pd.DataFrame(columns).convert_dtypes()


def schools():
    """Pupils in 45 schools. Two entry tests measure one ability, and homework pays off unevenly by school."""
    rng, count = np.random.default_rng(12), 45
    school = np.repeat(np.arange(count), rng.integers(14, 30, count))
    rows = len(school)
    ability = rng.normal(size=rows) + rng.normal(0, 0.4, count)[school]
    reading, verbal = (100 + 14 * ability + rng.normal(0, 1.2, (2, rows))).round()
    homework = rng.gamma(4, 1.1, rows).round(1)
    class_size = rng.integers(18, 33, count)[school]
    level, per_hour = rng.normal(0, 4, count)[school], rng.normal(1.1, 0.7, count)[school]
    exam = 58 + 7 * ability + level + per_hour * homework - 0.1 * class_size + rng.normal(0, 6, rows)
    columns = {
        "school": [f"S{number + 1:02}" for number in school],
        "exam": exam.round(),
        "reading_test": reading,
        "verbal_test": verbal,
        "homework_hours": homework,
        "class_size": class_size,
    }
    return pd.DataFrame(columns).convert_dtypes()


def minimum_wage():
    """Forty regions over twelve years. Income and house prices move together, and the coast never moves."""
    rng, count, years = np.random.default_rng(22), 40, 12
    region, year = np.divmod(np.arange(count * years), years)

    def slow(memory):
        return lfilter([1], [1, -memory], rng.normal(size=(count, years))).ravel()

    wealth, economy = rng.normal(size=count)[region], slow(0.7) + rng.normal(size=years)[year]
    income = 30 + 5 * wealth + 0.5 * year + economy
    house_price = 220 + 45 * wealth + 6 * year + 9 * economy + rng.normal(0, 1.6, len(year))
    rises = (rng.random((count, years)) < 0.3) * rng.uniform(0.4, 1.2, (count, years))
    wage = 7 + 0.6 * wealth + rises.cumsum(axis=1).ravel()
    students = 38 + 3 * rng.normal(size=count)[region] + 0.8 * slow(0.8)
    level = 3 * rng.normal(size=count)[region] + rng.normal(size=years)[year]
    employed = 52 + 2 * wealth + level - 0.9 * wage + 0.7 * economy + 0.7 * slow(0.5)
    columns = {
        "region": [f"R{number + 1:02}" for number in region],
        "year": 2012 + year,
        "youth_employment": employed.round(1),
        "minimum_wage": wage.round(2),
        "income": income.round(1),
        "house_price": house_price.round(),
        "students": students.round(1),
        "coastal": (rng.random(count) < 0.4)[region].astype(int),
    }
    return pd.DataFrame(columns).convert_dtypes()


def relapse():
    """Patients of four hospitals. Weight and waist measure one thing, and surgery helps only at first."""
    rng, rows = np.random.default_rng(9), 900
    hospital, size = rng.integers(4, size=rows), rng.normal(size=rows)
    drug, surgery = rng.random((2, rows)) < 0.5
    age, stage = rng.normal(61, 10, rows).round(), rng.choice(3, rows, p=[0.4, 0.4, 0.2])
    risk = 0.2 * hospital - 0.5 * drug + 0.025 * (age - 61) + 0.4 * stage + 0.3 * size
    early = np.exp(risk - 1.3 * surgery) / 40  # The hazard in each of the first twelve months,
    late = np.exp(risk + 0.1 * surgery) / 40  # and after them.
    luck = rng.exponential(size=rows)
    months = np.where(luck < 12 * early, luck / early, 12 + (luck - 12 * early) / late)
    followed = rng.uniform(12, 48, rows)
    columns = {
        "hospital": np.array(["East", "North", "South", "West"])[hospital],
        "months": np.ceil(10 * np.minimum(months, followed)) / 10,
        "relapsed": (months < followed).astype(int),
        "drug": np.where(drug, "yes", "no"),
        "surgery": np.where(surgery, "yes", "no"),
        "age": age,
        "stage": np.array(["I", "II", "III"])[stage],
        "weight": (78 + 13 * size + rng.normal(0, 1.5, rows)).round(),
        "waist": (92 + 11 * size + rng.normal(0, 1.3, rows)).round(),
    }
    return pd.DataFrame(columns).convert_dtypes()


def house_prices():
    """Five measures of size rise together, and one mansion makes a pool look valuable."""
    rng = np.random.default_rng(27)
    rows = 320
    size = rng.normal(size=rows)

    def measure(mean, spread, noise):
        return mean + spread * (size + rng.normal(0, noise, rows))

    table = pd.DataFrame(
        {
            "floor_area": measure(140, 32, 0.15).round(),
            "living_area": measure(48, 11, 0.25).round(),
            "rooms": measure(6.5, 1.4, 0.3).round(),
            "bedrooms": measure(3.6, 0.8, 0.35).round(),
            "windows": measure(15, 3.2, 0.35).round(),
            "garden": rng.gamma(6, 45, rows).round(),
            "age": rng.integers(1, 90, rows),
            "station": rng.gamma(4, 0.5, rows).round(1),
            "school_score": rng.normal(62, 11, rows).round(),
            "noise": rng.normal(52, 6, rows).round(),
            "garage": rng.choice(["no", "yes"], rows),
            "pool": np.where(rng.random(rows) < 0.06, "yes", "no"),
            "district": rng.choice(["Centre", "Harbour", "Hillside"], rows, p=[0.45, 0.25, 0.3]),
        }
    )
    price = 330_000 + 48_000 * size + 70 * table.garden - 520 * table.age - 19_000 * table.station
    price += 1_500 * (table.school_score - 62) + 16_000 * (table.garage == "yes")
    price += 30_000 * (table.district == "Harbour") + rng.normal(0, 42_000, rows)
    price[table.pool.eq("yes").idxmax()] += 400_000
    return table.assign(price=price.round(-3)).convert_dtypes()


def health_survey():
    """Each of 15 strata has four areas, and the old are oversampled. BMI and waist measure one thing."""
    rng, count = np.random.default_rng(31), 60
    area = np.repeat(np.arange(count), rng.integers(32, 52, count))
    rows = len(area)
    age = np.where(rng.random(rows) < 0.4, rng.integers(60, 81, rows), rng.integers(20, 60, rows))
    poverty = rng.normal(size=count)[area]
    size = 0.25 * poverty + 0.01 * (age - 50) + rng.normal(size=rows)
    active, smoker = rng.random((2, rows)) < [expit(-0.3 * size), expit(-1.3 + 0.3 * poverty)]
    risk = -2 + 0.045 * (age - 50) + 0.65 * size - 0.7 * active + 0.1 * smoker + 0.3 * poverty
    weight = (
        np.where(age < 60, 2400, 1200) * rng.lognormal(0, 0.25, count)[area] * rng.lognormal(0, 0.25, rows)
    )
    columns = {
        "stratum": 101 + area // 4,
        "psu": 1 + area % 4,
        "exam_weight": weight.round(),
        "diabetes": np.where(rng.random(rows) < expit(risk), "yes", "no"),
        "age": age,
        "sex": rng.choice(["female", "male"], rows),
        "bmi": (28 + 4.2 * size + rng.normal(0, 0.5, rows)).round(1),
        "waist": (96 + 11 * size + rng.normal(0, 1.4, rows)).round(),
        "active": np.where(active, "yes", "no"),
        "smoker": np.where(smoker, "yes", "no"),
    }
    return pd.DataFrame(columns).convert_dtypes()


def schooling_instruments():
    """Unseen ability raises both schooling and pay. Growing up far from a college lowers only schooling."""
    rng, rows = np.random.default_rng(32), 2400
    ability, home = rng.normal(size=(2, rows))
    mother, father = (11 + 2.6 * home + rng.normal(0, 0.7, (2, rows))).round().clip(0, 20)
    distance, city = rng.gamma(3, 9, rows).round(), rng.random(rows) < 0.6
    schooling = 13.6 + 0.8 * home + 0.9 * ability - 0.01 * distance + 0.3 * city + rng.normal(0, 1.6, rows)
    schooling, age = schooling.round().clip(6, 20), rng.integers(28, 46, rows)
    pay = 0.9 + 0.11 * schooling + 0.015 * age + 0.14 * city + 0.04 * home + 0.1 * ability
    columns = {
        "wage": np.exp(pay + rng.normal(0, 0.24, rows)).round(2),
        "schooling": schooling,
        "km_to_college": distance,
        "age": age,
        "city": np.where(city, "yes", "no"),
        "mother_schooling": mother,
        "father_schooling": father,
    }
    return pd.DataFrame(columns).convert_dtypes()


def imputed_cohort():
    """Five imputations of salt, which a third of the people lack. Weight and waist measure one thing."""
    rng, rows = np.random.default_rng(33), 520
    age, size = rng.integers(35, 76, rows), rng.normal(size=rows)
    salt, exercise = 8.5 + 0.5 * size + rng.normal(0, 2, rows), rng.gamma(3, 1, rows)
    pressure = 88 + 0.5 * age + 4.5 * size + 1.5 * salt - 0.3 * exercise + rng.normal(0, 11, rows)
    columns = {
        "systolic": pressure.round(),
        "age": age,
        "weight": (78 + 12 * size + rng.normal(0, 1.5, rows)).round(),
        "waist": (92 + 10 * size + rng.normal(0, 1.3, rows)).round(),
        "exercise_hours": exercise.round(1),
    }
    people = pd.DataFrame({".id": 1 + np.arange(rows), **columns})
    seen = rng.random(rows) > expit(-0.8 + 0.03 * (age - 55))
    known = np.column_stack([np.ones(rows), *columns.values()])
    fitted, (squares,), *_ = np.linalg.lstsq(known[seen], salt[seen])
    root = np.linalg.cholesky(np.linalg.inv(known[seen].T @ known[seen]))
    sets = []
    for number in range(1, 6):  # Each set draws the imputation model's parameters too.
        spread = np.sqrt(squares / rng.chisquare(seen.sum() - len(fitted)))
        drawn = known @ (fitted + spread * root @ rng.normal(size=len(fitted))) + rng.normal(0, spread, rows)
        sets.append(people.assign(salt=np.where(seen, salt, drawn).round(1)))
        sets[-1].insert(0, ".imp", number)
    return pd.concat(sets).convert_dtypes()


TABLES = {
    "urn": urn,
    "salary": salary,
    "no-overlap": lambda: simulation(0.0, 1.0),
    "near-copy": lambda: simulation(0.5, 0.1),
    "exact-copy": lambda: simulation(0.5, 0.0),
    "longley": longley,
    "healthy": healthy,
    "marketing-mix": marketing_mix,
    "scorecard": scorecard,
    "schools": schools,
    "minimum-wage": minimum_wage,
    "relapse": relapse,
    "house-prices": house_prices,
    "health-survey": health_survey,
    "schooling-instruments": schooling_instruments,
    "imputed-cohort": imputed_cohort,
}

if __name__ == "__main__":
    for name, make in TABLES.items():
        (HERE / name).mkdir(exist_ok=True)
        make().to_csv(HERE / name / "data.csv", index=False, lineterminator="\n")
