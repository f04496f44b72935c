"""Networks that read other networks' weights."""
