"""The engines in torch. They share one model and one loop, and differ only in where a step's draws come from."""
