"""Offering the corrections that an earlier run of the program left unsaved."""

from datetime import datetime
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from eartrack.core.errors import EartrackError
from eartrack.core.wording import listed
from eartrack.review.drafts import Draft, Origin, left_over_drafts
from eartrack.review.review import Review

_Button = QMessageBox.StandardButton


def draft_news() -> str | None:
    videos = []
    for draft, origin in left_over_drafts():
        draft.close()
        videos.append(origin.facts.name if origin.facts.name == "demo" else origin.video)
    names = listed(list(dict.fromkeys(videos)))
    return f"Unsaved corrections were kept. To restore them, open {names}" if videos else None


def offer_drafts(parent: QWidget, review: Review) -> EartrackError | None:
    """One that is neither restored nor discarded stays for the next time."""
    for draft, origin in left_over_drafts(review.facts.fingerprint):
        answer = _ask(parent, draft, origin)
        if answer == _Button.Yes:
            try:
                review.restore(draft, origin)
            except EartrackError as error:
                return error
            break
        if answer == _Button.Discard:
            draft.discard()
        draft.close()
    return None


def _ask(parent: QWidget, draft: Draft, origin: Origin) -> int:
    when = datetime.fromtimestamp(draft.path.stat().st_mtime)
    question = (
        f"Corrections to {Path(origin.csv or origin.video).name}, last made on "
        f"{when:%Y-%m-%d at %H:%M}, were never saved. Restore them?"
    )
    buttons = _Button.Yes | _Button.Discard | _Button.Cancel
    box = QMessageBox(QMessageBox.Icon.Question, "eartrack", question, buttons, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.button(_Button.Yes).setText("&Restore")
    box.button(_Button.Cancel).setText("&Later")
    box.setDefaultButton(_Button.Yes)
    answer = box.exec()
    box.deleteLater()
    return answer
