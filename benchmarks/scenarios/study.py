"""One simulated study. The claim under test is the stated one if there is one, and else that about x."""

import numpy as np
import pandas as pd


class Study:
    def __init__(self, table, formula="y ~ x + z", any_input=False, together=False, **options):
        self.data, self.formula, self.options = pd.DataFrame(table), formula, options
        self.any_input = any_input  # Whether a claim about any input counts.
        self.together = together  # Whether the claims under test are the combined ones.

    def shuffled(self, rng):
        self.data = self.data.sample(frac=1, random_state=rng, ignore_index=True)
        return self

    def sorted_by(self, *columns):
        self.data = self.data.sort_values(list(columns), ignore_index=True)
        return self

    def without(self, *columns):
        self.data = self.data.drop(columns=list(columns))
        return self

    def with_events(self, rng):
        """The outcome becomes the log odds of an event."""
        self.data["y"] = (self.data.y > rng.logistic(size=len(self.data))).astype(int)
        self.options["family"] = "binomial"
        return self

    def with_counts(self, rng, overdispersed=False):
        """The outcome sets the log of a mean count."""
        mean = np.exp(1.5 + 0.5 * self.data.y)
        self.data["y"] = rng.poisson(mean * rng.gamma(2, 0.5, len(mean)) if overdispersed else mean)
        self.options["family"] = "poisson"
        return self


def overlapping(rng, other, correlation):
    """A standard normal input that has this correlation with `other`."""
    standard = (other - other.mean()) / other.std()
    return correlation * standard + np.sqrt(1 - correlation**2) * rng.normal(size=len(other))


def wandering(rng, length, memory, count=1):
    """Series in which each value keeps `memory` times the last. Their steps are standard normal."""
    values = rng.normal(size=(count, length))
    if memory < 1:
        values[:, 0] /= np.sqrt(1 - memory**2)
    for step in range(1, length):
        values[:, step] += memory * values[:, step - 1]
    return values
