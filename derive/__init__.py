"""Least-squares formulas: derived, proved for every size, and turned into code."""
