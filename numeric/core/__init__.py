"""What every layer shares: arithmetic on pairs, the options of a fit, and the layout of buffers."""
