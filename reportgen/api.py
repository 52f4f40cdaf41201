from reportgen.analysis.audit import run
from reportgen.fitting.runner import Threads
from reportgen.inputs.job import job_for, reading_of
from reportgen.inputs.settings import resolve
from reportgen.inputs.tables import open_table


def audit(source, **given):
    s = resolve(source, given)
    table = open_table(s.run.data, reading_of(s.options))
    new = None if s.run.new_data is None else open_table(s.run.new_data)
    return run(job_for(table, s.options), s.presentation, Threads(), new)
