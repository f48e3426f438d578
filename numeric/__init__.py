"""Correctly rounded least squares."""
