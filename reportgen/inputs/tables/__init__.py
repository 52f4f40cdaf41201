"""Files and frames as clean columns."""
