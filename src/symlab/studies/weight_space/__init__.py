"""Networks whose inputs are networks, equivariant to rescaling and sign flips (arXiv 2410.04213, 2409.11697)."""
