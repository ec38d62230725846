"""Small statistics of a chunk, each with a `merge` that gives the statistic of two."""
