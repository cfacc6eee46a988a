"""Finding out whether Qt can start, in another process, since it aborts the one where it can't."""

import multiprocessing
import os


def qt_starts() -> bool:
    trial = multiprocessing.get_context("spawn").Process(target=_start_qt)
    trial.start()
    trial.join()
    return trial.exitcode == 0


def _start_qt() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    from PySide6.QtWidgets import QApplication

    QApplication([])
