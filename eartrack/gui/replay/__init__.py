"""The analyst's page: a file and its results."""
