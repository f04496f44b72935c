"""Questions beyond the paper's model."""
