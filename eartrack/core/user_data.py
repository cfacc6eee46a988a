"""Where eartrack keeps what it must remember, apart from results."""

from pathlib import Path

from platformdirs import user_data_path


def data_folder() -> Path:
    """Readable by its user alone. It is made if need be."""
    folder = user_data_path("eartrack", appauthor=False)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder
