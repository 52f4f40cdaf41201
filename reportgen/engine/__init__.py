"""The only code that touches rows. It does so in passes over blocks of rows, whose results merge.

`rows` visits them, `design` makes a formula's columns, `finding` finds units and clocks, `algebra` solves,
`passes` measures a fit against its rows, and `kinds` holds each kind of model. An audit starts from
`preparation.prepare_job`. The analysis reaches the rows only through `model.FittedModel`.
"""
