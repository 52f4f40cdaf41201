"""The usual way to get part of the checklist: statsmodels, two charts and one table.

usage: python benchmarks/baseline.py DATA.csv REPORT.pdf|REPORT.html
"""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from jinja2 import Template
from matplotlib.figure import Figure
from statsmodels.stats.outliers_influence import variance_inflation_factor

source, report = map(Path, sys.argv[1:])
inputs = pd.read_csv(source)
outcome = inputs.pop("y").to_numpy()
design = sm.add_constant(inputs.to_numpy())
full = sm.OLS(outcome, design).fit()

alone = [sm.OLS(outcome, design[:, [0, k]]).fit() for k in range(1, design.shape[1])]
refits = [
    sm.OLS(np.delete(outcome, tenth), np.delete(design, tenth, axis=0)).fit().params[1:]
    for tenth in np.array_split(np.arange(len(outcome)), 10)
]
results = pd.DataFrame(index=inputs.columns).assign(
    estimate=full.params[1:],
    error=full.bse[1:],
    alone=[fit.params[1] for fit in alone],
    least=np.min(refits, axis=0),
    most=np.max(refits, axis=0),
    vif=[variance_inflation_factor(design, k) for k in range(1, design.shape[1])],
)
closest = np.abs(np.corrcoef(inputs.to_numpy().T) - np.eye(inputs.shape[1])).max()

charts = []
for draw in (
    lambda axes: axes.hlines(results.index, results.least, results.most),
    lambda axes: axes.barh(results.index, [fit.rsquared_adj for fit in alone]),
):
    figure, text = Figure(), io.StringIO()
    draw(figure.subplots())
    figure.savefig(text, format="svg", bbox_inches="tight")
    charts.append("<svg" + text.getvalue().partition("<svg")[2])

template = Template("<h1>Checklist</h1><p>Closest pair: {{ closest }}</p>{{ table }}{{ charts | join }}")
page = template.render(closest=closest, table=results.to_html(), charts=charts)
if report.suffix == ".pdf":
    from weasyprint import HTML

    HTML(string=page).write_pdf(report)
else:
    report.write_text(page, encoding="utf-8")
