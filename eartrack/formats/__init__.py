"""File formats, each reader beside its writer, and the safe writing of files."""
