"""Passes that measure a fit against its rows. They serve every kind that is weighted least squares locally."""
