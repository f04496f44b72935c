"""The reduced chain with time in the vector lanes: sixteen consecutive blocks of one run, solved together."""
