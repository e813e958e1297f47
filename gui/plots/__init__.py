"""The drawing kit, and the export of what it draws."""
