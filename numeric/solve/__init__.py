"""From moments to a solution: in pairs with an error bound, or exactly."""
