"""Classifiers that go on learning: EFB, SOFBIS, FBLS and BLS."""
