"""`python -m sgxbench`."""

from sgxbench.cli.main import main

main(prog_name="sgxbench")
