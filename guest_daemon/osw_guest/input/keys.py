"""The keysyms of characters, and of keys by their pyautogui, X11 and DOM names."""

import difflib
import re
import unicodedata
from functools import cache

from Xlib.keysymdef import korean, latin1, miscellany, xkb

from osw.errors import InvalidArgumentError

_UNICODE = 0x0100_0000
_CONTROL_CHARACTERS = {
    "\n": miscellany.XK_Return,
    "\r": miscellany.XK_Return,
    "\t": miscellany.XK_Tab,
    "\b": miscellany.XK_BackSpace,
    "\x1b": miscellany.XK_Escape,
    "\x7f": miscellany.XK_Delete,
}

# An X11 name, and its other names.
_ALIASES = {
    "Return": "enter",
    "Escape": "esc",
    "Delete": "del",
    "Insert": "ins",
    "space": "spacebar",
    "Control_L": "ctrl control ctrlleft controlleft",
    "Control_R": "ctrlright controlright",
    "Shift_L": "shift shiftleft",
    "Shift_R": "shiftright",
    "Alt_L": "alt altleft option optionleft",
    "Alt_R": "altright optionright",
    "ISO_Level3_Shift": "altgr altgraph",
    "Super_L": "super win windows winleft meta metaleft cmd command os",
    "Super_R": "winright metaright",
    "Menu": "apps contextmenu",
    "Up": "arrowup",
    "Down": "arrowdown",
    "Left": "arrowleft",
    "Right": "arrowright",
    "Page_Up": "pgup",
    "Page_Down": "pgdn",
    "Print": "printscreen prntscrn prtsc prtscr",
    "KP_Add": "add numpadadd",
    "KP_Subtract": "subtract numpadsubtract",
    "KP_Multiply": "multiply numpadmultiply",
    "KP_Divide": "divide numpaddivide",
    "KP_Decimal": "decimal numpaddecimal",
    "KP_Separator": "separator",
    "KP_Enter": "numpadenter",
    "grave": "backquote",
    "apostrophe": "quote",
    "Henkan": "convert",
    "Muhenkan": "nonconvert",
    "Mode_switch": "modechange",
    "Katakana": "kana",
    "Hangul": "hanguel",
    "Hangul_Hanja": "hanja",
    **{f"KP_{digit}": f"num{digit} numpad{digit}" for digit in range(10)},
    **{str(digit): f"digit{digit}" for digit in range(10)},
    **{letter: f"key{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"},
}
_MEDIA_KEYS = {
    0x1008FF11: "xf86audiolowervolume volumedown audiovolumedown",
    0x1008FF12: "xf86audiomute volumemute audiovolumemute",
    0x1008FF13: "xf86audioraisevolume volumeup audiovolumeup",
    0x1008FF14: "xf86audioplay playpause mediaplaypause",
    0x1008FF15: "xf86audiostop stop mediastop",
    0x1008FF16: "xf86audioprev prevtrack mediatrackprevious",
    0x1008FF17: "xf86audionext nexttrack mediatracknext",
    0x1008FF18: "xf86homepage browserhome",
    0x1008FF19: "xf86mail launchmail",
    0x1008FF1B: "xf86search browsersearch",
    0x1008FF1D: "xf86calculator launchapp2",
    0x1008FF26: "xf86back browserback",
    0x1008FF27: "xf86forward browserforward",
    0x1008FF28: "xf86stop browserstop",
    0x1008FF29: "xf86refresh browserrefresh",
    0x1008FF2F: "xf86sleep sleep",
    0x1008FF30: "xf86favorites browserfavorites",
    0x1008FF32: "xf86audiomedia launchmediaselect",
    0x1008FF33: "xf86mycomputer launchapp1",
}


def is_character(keysym: int) -> bool:
    return keysym <= 0xFF or keysym >> 24 == 1


def in_either_case(keysym: int) -> set[int]:
    """The keysyms of the same letter key."""
    return {keysym, keysym ^ 0x20} if keysym < 0x80 and chr(keysym).isalpha() else {keysym}


def of_character(character: str) -> int:
    if character in _CONTROL_CHARACTERS:
        return _CONTROL_CHARACTERS[character]
    if unicodedata.category(character) in ("Cc", "Cs"):
        raise InvalidArgumentError(f"No key types {character!r}; leave it out, or press a chord instead.")
    code = ord(character)
    return code if code <= 0xFF else _UNICODE + code


def of_name(name: str) -> int:
    """The keysym of one character, or of a name in any case, with or without `_`, `-` and spaces."""
    if len(name) == 1:
        return of_character(name)
    plain = _plain(name)
    if plain in _names():
        return _names()[plain]
    close = difflib.get_close_matches(plain[:40], _names(), 1)
    remedy = f"did you mean {close[0]!r}?" if close else "use a name such as 'enter', 'ctrl' or 'f5'."
    raise InvalidArgumentError(f"There is no key called {name[:40]!r}; {remedy}")


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name).lower()


@cache
def _names() -> dict[str, int]:
    # Where names differ only in case (Eacute, eacute), the small letter comes later and stays.
    x11 = {
        name.removeprefix("XK_"): keysym
        for group in (korean, xkb, latin1, miscellany)
        for name, keysym in vars(group).items()
        if name.startswith("XK_")
    }
    return {
        **{_plain(name): keysym for name, keysym in x11.items()},
        **{alias: x11[name] for name, aliases in _ALIASES.items() for alias in aliases.split()},
        **{name: keysym for keysym, names in _MEDIA_KEYS.items() for name in names.split()},
    }
