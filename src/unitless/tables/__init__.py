"""Rows from anywhere, as a replayable `Source` of in-memory `Table` chunks."""
