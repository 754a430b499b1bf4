"""Released code that the product has no use for. Only `sgxbench._moved` leads here."""
