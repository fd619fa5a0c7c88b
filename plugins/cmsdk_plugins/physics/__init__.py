"""Bearing diagnosis from physics alone, with no training data."""
