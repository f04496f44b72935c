"""The reduced chain of any group with seeds in the vector lanes: several runs of one design, stepped together."""
