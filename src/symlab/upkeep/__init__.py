"""Looking after stored results: checking, merging, clearing out and publishing them."""
