"""Colours and icons."""

from importlib.resources import files

import cv2
from PySide6.QtCore import QByteArray, QPoint, Qt
from PySide6.QtGui import QColor, QGuiApplication, QIcon, QImage, QPainter, QPalette, QPixmap
from PySide6.QtWidgets import QApplication

from eartrack.core.results import Image, Side
from eartrack.gui.preferences import Theme
from eartrack.imaging.overlay import colour_of

_Role = QPalette.ColorRole
# Light, then dark.
_PALETTE = {
    _Role.Window: ("#f1f3f5", "#1c2025"),
    _Role.WindowText: ("#1b1f24", "#e6e9ed"),
    _Role.Base: ("#ffffff", "#2c333b"),
    _Role.AlternateBase: ("#f5f7f9", "#313942"),
    _Role.Text: ("#1b1f24", "#e6e9ed"),
    _Role.PlaceholderText: ("#646d78", "#939ca8"),
    _Role.ButtonText: ("#1b1f24", "#e6e9ed"),
    _Role.Highlight: ("#0b6bb5", "#2a76b8"),
    _Role.Accent: ("#0b6bb5", "#3d8fd6"),
    _Role.HighlightedText: ("#ffffff", "#ffffff"),
    _Role.Link: ("#0b6bb5", "#56b4e9"),
}
_SOLID = 'fill="currentColor" '
_GLYPHS = {
    "open": '<path d="M3 6h6l2 2h10v11H3z"/>',
    "camera": '<path d="M3 7h12v10H3zM15 11l6-3v8l-6-3"/>',
    "snapshot": '<path d="M3 8h4l2-3h6l2 3h4v11H3z"/><circle cx="12" cy="13" r="3"/>',
    "export": '<path d="M12 15V4M8 8l4-4 4 4M4 14v6h16v-6"/>',
    "save": '<path d="M4 4h13l3 3v13H4zM8 4v5h7V4M8 20v-6h8v6"/>',
    "mirror": '<path d="M12 3v18M8 7l-5 10h5zM16 7l5 10h-5z"/>',
    "trails": '<path d="M3 18c5 0 4-8 9-8"/><path d="M15 5h6v9h-6z"/>',
    "full": '<path d="M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5"/>',
    "rename": '<path d="M4 20l1-5L16 4l4 4L9 19zM14 6l4 4"/>',
    "close": '<path d="M6 6l12 12M18 6L6 18"/>',
    "send": '<path d="M5 12a7 7 0 0 1 7 7M5 5a14 14 0 0 1 14 14"/><circle cx="6" cy="18" r="1"/>',
    "guide": '<path d="M7 10a5.5 5.5 0 1 1 11 0c0 5-4 5-4 8a3 3 0 0 1-6 0M11 11a2 2 0 1 1 3 1"/>',
    "record": '<circle cx="12" cy="12" r="6" fill="#d9363e" stroke="#d9363e"/>',
    "stop": '<path d="M7 7h10v10H7z" fill="#d9363e" stroke="#d9363e"/>',
    "play": f'<path {_SOLID}d="M8 5l11 7-11 7z"/>',
    "pause": f'<path {_SOLID}d="M7 5h3v14H7zM14 5h3v14h-3z"/>',
    "back": f'<path {_SOLID}d="M6 6v12M18 6l-8 6 8 6z"/>',
    "forward": f'<path {_SOLID}d="M18 6v12M6 6l8 6-8 6z"/>',
    "loop": '<path d="M4 12V8h15l-3-3M20 12v4H5l3 3"/>',
}


def apply_theme(theme: Theme) -> None:
    system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    dark = theme == "dark" or (theme == "system" and system_is_dark)
    palette = QPalette(
        QColor("#333a42" if dark else "#f6f7f9"), QColor(_PALETTE[_Role.Window][dark])
    )
    for role, shades in _PALETTE.items():
        palette.setColor(role, QColor(shades[dark]))
    for role in (_Role.WindowText, _Role.Text, _Role.ButtonText):
        palette.setColor(
            QPalette.ColorGroup.Disabled, role, QColor("#6a727c" if dark else "#a2a9b2")
        )
    QApplication.setPalette(palette)


def glyph(name: str) -> QIcon:
    """An icon in the colour of the current theme's text."""
    ink = QApplication.palette().windowText().color().name()
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="96" height="96" viewBox="0 0 24 24">'
        f'<g color="{ink}" stroke="{ink}" fill="none" stroke-width="1.8" stroke-linecap="round" '
        f'stroke-linejoin="round">{_GLYPHS[name]}</g></svg>'
    )
    return QIcon(QPixmap.fromImage(QImage.fromData(QByteArray(svg.encode()))))


def app_icon() -> QIcon:
    return QIcon(str(files("eartrack_assets") / "icon.svg"))


def ear_colour(person_id: int | None, side: Side) -> QColor:
    return QColor(*colour_of(person_id, side)[::-1])


def draw_picture(painter: QPainter, corner: QPoint, image: Image, pixel_ratio: float) -> None:
    # In the screen's own format, since Qt converts far more slowly than OpenCV.
    padded = cv2.cvtColor(image, cv2.COLOR_BGR2BGRA)
    height, width = padded.shape[:2]
    shared = QImage(padded.data, width, height, padded.strides[0], QImage.Format.Format_RGB32)
    shared.setDevicePixelRatio(pixel_ratio)
    painter.drawImage(corner, shared)
