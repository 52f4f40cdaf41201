"""From a formula to the columns of the design matrix."""
