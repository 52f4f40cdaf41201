import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def data():
    random, n = np.random.default_rng(5), 180
    frame = pd.DataFrame(
        {
            "a": random.normal(50, 10, n),
            "b": random.normal(size=n),
            "g": random.choice(["p", "q", "r"], n),
            "k": random.integers(1, 4, n),
            "flag": random.random(n) < 0.4,
            "w": random.uniform(0.5, 3, n),
            "site": np.arange(n) % 12,
        }
    )
    signal = 0.05 * (frame.a - 50) - 0.4 * frame.b + 0.6 * (frame.g == "q")
    return frame.assign(
        y=signal + random.normal(size=n),
        event=(signal + random.logistic(size=n) > 0) * 1,
        visits=random.poisson(frame.w * np.exp(signal)),
        cost=random.gamma(4, np.exp(signal)),
    )
