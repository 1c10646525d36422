"""Runs as figures, tables of scores, HTML reports, CSV files and TensorBoard."""
