"""Controls and dialogs that know no particular feature."""
