"""What a study with experiments of its own is built from."""
