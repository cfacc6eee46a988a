"""The values, settings and errors that every stage speaks."""
