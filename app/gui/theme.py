"""Light and dark colours, and icons that follow them."""

import qtawesome
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPalette, QPixmap
from PySide6.QtWidgets import QApplication

from .home import settings

THEMES = ("System", "Light", "Dark")
ACCENT = QColor("#1f6fc5")

# qtawesome reads an icon's colour each time that it paints, so changing these two recolours every icon.
_INK, _FAINT_INK = QColor(), QColor()
_Role = QPalette.ColorRole
_COLOURS = {
    (_Role.Window, _Role.Button): ("#f3f4f6", "#26292e"),
    (_Role.Base, _Role.ToolTipBase): ("#ffffff", "#1c1e22"),
    (_Role.AlternateBase,): ("#e6e8ec", "#32363d"),
    (_Role.Mid,): ("#cfd3da", "#454a53"),
    (_Role.Dark,): ("#d9dce1", "#131518"),
    (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText): ("#1d2229", "#e4e7ec"),
    (_Role.PlaceholderText,): ("#667080", "#9aa3b0"),
    (_Role.Highlight, _Role.Accent): (ACCENT.name(), ACCENT.name()),
    (_Role.HighlightedText,): ("#ffffff", "#ffffff"),
}
_STYLE = """
QDialogButtonBox { dialogbuttonbox-buttons-have-icons: 0; }
QToolBar { border: none; spacing: 4px; padding: 4px; }
QToolButton { border: none; border-radius: 4px; padding: 4px; }
QToolButton:hover { background: palette(alternate-base); }
QToolButton:checked { background: palette(mid); }
QToolButton[popupMode="1"], QToolButton[popupMode="MenuButtonPopup"] { padding-right: 20px; }
QToolButton::menu-button { border: none; width: 16px; }
#primary { background: palette(highlight); color: white; font-weight: 600; border: none; border-radius: 4px; }
QPushButton#primary { padding: 8px 18px; }
#primary:disabled { background: palette(mid); }
QDockWidget { font-weight: 600; }
QDockWidget::title { padding: 6px 4px; }
QTreeWidget, QListWidget { border: 1px solid palette(mid); border-radius: 4px; }
QTreeWidget::item { padding: 2px 0; }
QHeaderView::section { border: none; background: palette(base); color: palette(placeholder-text); padding: 3px; }
QAbstractItemView::indicator:unchecked, QCheckBox::indicator:unchecked {
    width: 11px; height: 11px; margin: 1px; border: 1px solid palette(placeholder-text); background: palette(base);
}
QStatusBar::item { border: none; }
#heading { font-weight: 600; padding-top: 8px; }
#faint { color: palette(placeholder-text); }
#notice { background: palette(alternate-base); border-left: 3px solid palette(highlight); }
"""


def chosen_theme() -> str:
    return str(settings().value("theme", THEMES[0]))


def apply_theme(theme: str | None = None) -> None:
    if theme:
        settings().setValue("theme", theme)
    system_is_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    dark = chosen_theme() == "Dark" or (chosen_theme() == "System" and system_is_dark)
    palette = QPalette(QColor(_COLOURS[_Role.Window, _Role.Button][dark]))
    for roles, colours in _COLOURS.items():
        for role in roles:
            palette.setColor(role, QColor(colours[dark]))
    _INK.setRgba(palette.text().color().rgba())
    _FAINT_INK.setRgba(QColor("#6b727d" if dark else "#a5abb5").rgba())
    for role in (_Role.WindowText, _Role.Text, _Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, _FAINT_INK)
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    application.setStyleSheet("")
    application.setStyle("Fusion")
    application.setPalette(palette)
    application.setStyleSheet(_STYLE)


def icon(name: str, colour: str | None = None) -> QIcon:
    return qtawesome.icon(f"mdi6.{name}", color=colour or _INK, color_disabled=_FAINT_INK)


def swatch(colour: str) -> QIcon:
    square = QPixmap(28, 28)
    square.fill(QColor(colour))
    result = QIcon(square)
    result.addPixmap(square, QIcon.Mode.Selected)
    return result
