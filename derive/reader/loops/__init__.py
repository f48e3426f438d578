"""Loops whose length is a symbol."""
