"""From a config to finished results: planning, the jobs that the rules run, and the driver in front."""
