"""The work behind `numeric.lstsq`: solving systems of any shape and rank, and their derivatives."""
