"""From what was asked for to the cases that this host can run."""
