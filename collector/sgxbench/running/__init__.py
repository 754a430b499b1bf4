"""From suite.toml to a plan, to driver processes, to samples."""
