"""The only code that touches rows. It does so in passes over blocks of rows, whose results merge.

`rows` visits them, `design` makes a formula's columns, `algebra` solves, `passes` measures a fit
against its rows, and `kinds` holds each kind of model. The analysis sees only `model.FittedModel`.
"""
