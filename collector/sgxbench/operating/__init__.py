"""Running a lab: what a host should be, and sweeps of its microcode."""
