"""The model as tables, for DuckDB and for data frames."""
