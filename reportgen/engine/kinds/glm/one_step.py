"""A GLM as weighted least squares, with the weights of some other fit than its own.

From the fit without some columns, one Newton step gives Rao's score test of them. That stays sound
near separation, where the GLM's own weights vanish and Wald's test fails (Hauck and Donner, 1977).
"""

from dataclasses import replace

from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Estimates
from reportgen.engine.kinds.linearised import LinearisedKind
from reportgen.engine.model import Unavailable
from reportgen.engine.passes.segments import Segments
from reportgen.engine.results import GroupFit


class OneStep(LinearisedKind):
    """It exists to be challenged, so it offers nothing else."""

    scale_known = True

    def __init__(self, model: LinearisedKind, step: Fit) -> None:
        super().__init__(model.problem, replace(model.options, own_errors=None), model.working.loss)
        self.working = replace(self.working, around=step.factored.start)
        self.full, self.scale = step, model.scale

    def _is_perfect(self, fit: Fit) -> bool:
        return False

    def _groups_alone(self, estimates: Estimates, column: str, sums: Segments) -> list[GroupFit]:
        raise Unavailable
