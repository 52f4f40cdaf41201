"""Stored reports: opening them, verifying them against their data, and comparing two."""
