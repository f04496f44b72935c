"""SGD for any group, student and optimiser, in R^d itself or in a reduction of it."""
