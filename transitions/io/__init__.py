"""Files, tables, settings and output folders, on disk or in an object store."""
