"""Running a source into its outputs: threads, archives, live sessions and recording."""
