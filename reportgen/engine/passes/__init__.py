"""Passes that measure a fit against its rows, for any kind that is weighted least squares close up."""
