"""Whole jobs, which join the pipeline to the exports: one source, an archive, a recording."""
