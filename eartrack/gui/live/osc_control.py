"""Sending the desk's results as OSC. It is off at every start, and shows while it is on."""

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLabel, QLineEdit, QWidget

from eartrack.core.errors import SettingsError
from eartrack.export.osc import Listener, OscSender
from eartrack.gui.live.desk import Desk
from eartrack.gui.preferences import Preferences
from eartrack.gui.widgets.actions import make_action
from eartrack.gui.widgets.problem_label import ProblemLabel


class OscControl(QObject):
    def __init__(self, desk: Desk, preferences: Preferences) -> None:
        super().__init__(desk)
        self._desk, self._preferences = desk, preferences
        self.osc: OscSender | None = None
        tip = "Send heads, ears and landmarks to another program"
        self.action = make_action(
            desk, "Send &OSC…", tip, self._toggle, "Ctrl+L", "send", checkable=True
        )
        self.dialog = _ListenerDialog(desk)
        self.indicator = QLabel(textFormat=Qt.TextFormat.PlainText)
        """For the window's status bar."""
        self.indicator.hide()
        self.dialog.accepted.connect(lambda: self.start(Listener.parse(self.dialog.address.text())))
        desk.added.connect(self._hand_out)

    def start(self, listener: Listener) -> None:
        self.stop()
        self._preferences.change(osc_listener=str(listener))
        self.osc = OscSender(listener)
        self._hand_out()

    def stop(self) -> None:
        if self.osc:
            self.osc.close()
        self.osc = None
        self._hand_out()

    def check(self) -> None:
        self.action.setChecked(bool(self.osc))
        self.indicator.setVisible(bool(self.osc))
        if not self.osc:
            return
        problem = self.osc.problem
        text = problem or f"Sending OSC to {self.osc.listener}"
        if text != self.indicator.text():
            self.indicator.setText(text)
            colour = "#a3262c" if problem else "#1f5f96"
            self.indicator.setStyleSheet(
                f"background: {colour}; color: white; padding: 0 8px; border-radius: 3px"
            )

    def _toggle(self) -> None:
        if self.osc:
            self.stop()
        else:
            self.check()
            self.dialog.ask(self._preferences.remembered.osc_listener)

    def _hand_out(self) -> None:
        for tile in self._desk.tiles:
            if tile.session:
                tile.session.osc = self.osc
        self.check()


class _ListenerDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Send OSC")
        self.address = QLineEdit(placeholderText="HOST:PORT")
        self.address.setMinimumWidth(320)
        self.problem = ProblemLabel()
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.send = buttons.addButton("Send", QDialogButtonBox.ButtonRole.AcceptRole)
        what = "Heads, ears and landmarks go there over UDP, unencrypted. No picture is sent."
        form = QFormLayout(self)
        form.addRow(QLabel(what, wordWrap=True))
        form.addRow("Listener", self.address)
        form.addRow(self.problem)
        form.addRow(buttons)
        self.send.setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.address.textChanged.connect(self._check)

    def ask(self, last: str) -> None:
        self.address.setText(last)
        self.address.selectAll()
        self.address.setFocus()
        self._check()
        self.open()

    def _check(self) -> None:
        self.problem.clear()
        try:
            Listener.parse(self.address.text())
        except SettingsError as error:
            self.problem.tell(str(error))
        self.send.setEnabled(not self.problem.text())
