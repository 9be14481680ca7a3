"""Arrays, windows, tiles, compilation and executors: what every layer may use."""
