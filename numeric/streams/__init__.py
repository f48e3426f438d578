"""Fits of rows that arrive in chunks, on one machine or many."""
