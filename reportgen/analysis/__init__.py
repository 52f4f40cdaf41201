"""From a fitted model's small summaries to the record: groups, claims, checks and remedies."""
