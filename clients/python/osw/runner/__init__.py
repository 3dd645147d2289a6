"""Running an agent on many tasks: in parallel, resumably, with results that OSWorld's scripts can read."""
