"""The steps from a sheet of a workbook to text, which is then read as any text file is."""
