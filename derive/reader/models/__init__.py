"""Checks code against a user's own model: `derive check --model`."""
