"""From the columns of a table to those of a fit, by a formula or by a model from `derive.solve`."""
