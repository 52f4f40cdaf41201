"""Passes over the rows. Some measure the inputs alone, and the rest see a fit as weighted least squares."""
