"""Released code that the product has no use for. Only `_moved.txt` leads here."""
