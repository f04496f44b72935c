"""Ways to train one run, and what is recorded along the way. Arrays in, arrays out."""
