"""From the bytes of a text file, a workbook or Parquet to named columns."""
