"""Which method a fit gets: one climb, and a source of moments for each kind of input."""
