"""The correctly rounded fit in plain torch, for rows that stay on their device."""
