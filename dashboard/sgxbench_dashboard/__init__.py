"""How results are shown: one Flask app, served live or frozen into a static report."""
