"""Turning text files, workbooks, Parquet files and frames into named columns."""
