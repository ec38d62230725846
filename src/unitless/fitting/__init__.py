"""Planning the passes over a source. The estimators and the command line share this."""
