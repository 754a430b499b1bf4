"""The CSV files of the EDBT 2025 paper's artifact: one module for each family of layouts."""
