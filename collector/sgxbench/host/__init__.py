"""Facts about the machine, read from /proc and /sys."""
