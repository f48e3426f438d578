"""Formula -> program -> one small renderer per target."""
