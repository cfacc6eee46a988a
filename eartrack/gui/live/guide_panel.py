"""Guided capture in the window: both ears' pictures, and saving them under a name."""

from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QApplication,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from eartrack.core.errors import EartrackError
from eartrack.core.file_names import safe_stem
from eartrack.core.results import FrameResult, Side
from eartrack.gui.live.desk import Desk
from eartrack.gui.live.picture_card import PictureCard
from eartrack.gui.live.prompt_banner import PromptBanner
from eartrack.gui.live.tile import Tile
from eartrack.gui.preferences import Preferences
from eartrack.gui.widgets.actions import make_action
from eartrack.runs.guided_capture import GuidedCapture
from eartrack.runs.prompts import Prompt
from eartrack.sources.base import Frame

_Button = QMessageBox.StandardButton
_ACCEPTING = {Prompt.SOMEONE_ELSE: "It is the same person", Prompt.NEXT_PERSON: "Take this person"}


class GuidePanel(QWidget):
    told = Signal(object)
    switched = Signal()

    def __init__(self, desk: Desk, preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        self.guide: GuidedCapture | None = None
        self.banner = PromptBanner()
        """For the page to put above the pictures."""
        tip = "Take a good picture of each ear, with prompts for the person"
        self.action = make_action(
            desk, "&Guided capture", tip, self._toggle, "Ctrl+G", "guide", checkable=True
        )
        tip = "Clear both pictures, and wait for someone else"
        self.next_person = make_action(desk, "Next &person", tip, self._go_on, "Ctrl+N")
        self.cards = {side: PictureCard(side) for side in Side}
        self.name = QLineEdit(placeholderText="Name or code, for the files", maxLength=80)
        self.save, self.next, self.accept = (
            QPushButton("Save"),
            QPushButton("Next person"),
            QPushButton(),
        )
        self.save.setToolTip("Save both pictures under this name (Enter)")
        self.next.setToolTip(self.next_person.toolTip())
        self.accept.setToolTip("Carry on with whoever is nearest to the camera")
        self.note = QLabel(textFormat=Qt.TextFormat.PlainText)
        self._lay_out()

        for side, card in self.cards.items():
            card.retake.clicked.connect(partial(self._retake, side))
        self.name.textChanged.connect(self._refresh)
        self.name.returnPressed.connect(self.save.click)
        self.save.clicked.connect(self._save)
        self.next.clicked.connect(self.next_person.trigger)
        self.accept.clicked.connect(self._accept)
        desk.added.connect(self._watch)
        desk.removing.connect(self._lose)
        self.stop()

    def _lay_out(self) -> None:
        self.setMinimumWidth(300)
        self.note.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.note.setFixedHeight(self.accept.sizeHint().height())
        buttons = QHBoxLayout()
        buttons.addWidget(self.save)
        buttons.addWidget(self.next)
        column = QVBoxLayout(self)
        for card in self.cards.values():
            column.addWidget(card, 1)
        for widget in (self.note, self.accept, self.name):
            column.addWidget(widget)
        column.addLayout(buttons)

    @property
    def folder(self) -> Path:
        return self._preferences.folder / "ears"

    def may_drop_pictures(self) -> bool:
        """Ask first, if any is unsaved."""
        if not (self.guide and self.guide.has_unsaved):
            return True
        question = f"Save the pictures of these ears, as {safe_stem(self._name_or_time())}?"
        buttons = _Button.Save | _Button.Discard | _Button.Cancel
        answer = QMessageBox.question(self, "eartrack", question, buttons, _Button.Save)
        return self._save() if answer == _Button.Save else answer == _Button.Discard

    def rescue(self) -> Path | None:
        """With no time to ask, save what is unsaved."""
        if self.guide and self.guide.has_unsaved:
            return self.guide.save(self.folder, self._name_or_time())[0].parent
        return None

    def stop(self) -> None:
        self._switch(None)

    def _toggle(self) -> None:
        if not self.guide:
            self._switch(GuidedCapture())
            self.name.setFocus()
        elif self.may_drop_pictures():
            self.stop()
        else:
            self.action.setChecked(True)

    def _switch(self, guide: GuidedCapture | None) -> None:
        self.guide = guide
        self.name.clear()
        self.action.setChecked(bool(guide))
        self.next_person.setEnabled(bool(guide))
        for widget in (self, self.banner):
            widget.setHidden(not guide)
        self._refresh()
        self.switched.emit()

    def _watch(self, tile: Tile) -> None:
        tile.analysed.connect(partial(self._update, tile))
        tile.view.changed.connect(lambda: None if tile.view.shown else self._lose(tile))
        tile.header.guiding.toggled.connect(lambda: self._lose(tile))

    def _update(self, tile: Tile, frame: Frame, result: FrameResult) -> None:
        if self.guide and (tile.header.guiding.isChecked() or tile.header.guiding.isHidden()):
            settled = sum(map(self.guide.is_settled, Side))
            self.guide.update(tile, frame, result, mirrored=tile.source.mirrored)
            if sum(map(self.guide.is_settled, Side)) > settled:
                QApplication.beep()  # Someone who is side-on can't see the screen.
            self._refresh()

    def _lose(self, tile: Tile) -> None:
        if self.guide:
            self.guide.lose(tile)
            self._refresh()

    def _retake(self, side: Side) -> None:
        assert self.guide
        self.guide.retake(side)
        self._refresh()
        self.name.setFocus()

    def _accept(self) -> None:
        assert self.guide
        self.guide.accept_person()
        self.name.setFocus()

    def _go_on(self) -> None:
        assert self.guide
        if self.may_drop_pictures():
            self.guide.next_person()
            self.name.clear()
            self.name.setFocus()
            self._refresh()

    def _name_or_time(self) -> str:
        typed = self.name.text()
        return typed if safe_stem(typed) else f"unnamed-{datetime.now():%Y%m%d-%H%M}"

    def _save(self) -> bool:
        assert self.guide
        try:
            paths = self.guide.save(self.folder, self._name_or_time())
        except EartrackError as error:
            self.told.emit(error)
            return False
        self.told.emit(f"Saved {' and '.join(path.name for path in paths)} in {self.folder}")
        self._refresh()
        self.name.setFocus()
        return True

    def _refresh(self) -> None:
        if not (guide := self.guide):
            return
        self.banner.present(guide.prompt)
        for side, card in self.cards.items():
            card.present(guide.pictures.get(side), is_saved=guide.is_saved(side))
        has_name = bool(safe_stem(self.name.text()))
        self.save.setEnabled(guide.has_unsaved and has_name)
        unsaved = "Not saved yet" if has_name else "Type a name to save them"
        self.note.setText(unsaved if guide.has_unsaved else "")
        # The two take turns in one place, so that the pictures keep their size.
        offer = _ACCEPTING.get(guide.prompt, "")
        self.accept.setText(offer)
        self.note.setHidden(bool(offer))
        self.accept.setHidden(not offer)
