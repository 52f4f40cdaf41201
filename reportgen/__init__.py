"""Audit a regression for multicollinearity and report which claims the fit supports."""
