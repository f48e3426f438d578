"""The Fit that users get, and how it predicts and is shown."""
