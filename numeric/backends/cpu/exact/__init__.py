"""Exact moments, and an exact solve of many small fits, compiled."""
