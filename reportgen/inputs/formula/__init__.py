"""The grammar of formulas and of claims. Nothing in either is ever run as code."""
