"""The last rung: moments as integers, and a solve in rational arithmetic."""
