"""The project file. Only `SUFFIX` is needed before one is opened or saved."""

SUFFIX = ".eigenlens"
