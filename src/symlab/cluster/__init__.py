"""What it takes to run on a batch queue."""
