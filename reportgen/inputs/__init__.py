"""Readers of what users hand over: tables, formulas, claims, settings and fitted models."""
