"""Runs, their shards and their cubes on disk. Nothing here knows any kind of study."""
