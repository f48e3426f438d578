"""Typed mathematics: from text to expressions, and back. The text is parsed, and never evaluated."""
