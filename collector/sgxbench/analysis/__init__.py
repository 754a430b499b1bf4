"""Statistics, charts and headlines: pure functions over plain values."""
