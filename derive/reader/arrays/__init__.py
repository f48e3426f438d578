"""Arrays of entries, with NumPy's shapes, views and linear algebra. No library's conventions are in here."""
