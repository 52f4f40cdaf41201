"""The only code that touches rows. It does so in passes over blocks of rows, whose results merge.

`rows` visits them, `design` makes a formula's columns, `detection` finds units and clocks, `algebra` solves,
`diagnostics` measures a fit against its rows, and `models` fits. An audit starts from
`preparation.prepare_job`. The analysis reaches the rows only through `model.FittedModel`.
"""
