"""An identity or inequality that a user typed: proved, refuted by an exact example, or left undecided."""
