"""The keysyms of characters, and of keys by their pyautogui, X11 and DOM names."""

import re
import unicodedata
from functools import cache

from Xlib.keysymdef import korean, latin1, miscellany, xkb

from osw.errors import InvalidArgumentError

_UNICODE = 0x0100_0000
_MAX_SUGGESTIONS = 3
_MIN_COMMON_LETTERS = 3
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
    "Return": "enter ret",
    "BackSpace": "bksp",
    "Caps_Lock": "caps",
    "Escape": "esc",
    "Delete": "del",
    "Insert": "ins",
    "space": "spacebar",
    "Control_L": "ctrl control ctl ctrlleft controlleft leftctrl leftcontrol lctrl ctrll",
    "Control_R": "ctrlright controlright rightctrl rightcontrol rctrl ctrlr",
    "Shift_L": "shift shiftleft leftshift lshift",
    "Shift_R": "shiftright rightshift rshift",
    "Alt_L": "alt altleft leftalt lalt option optionleft opt",
    "Alt_R": "altright rightalt ralt optionright",
    "ISO_Level3_Shift": "altgr altgraph",
    "Super_L": "super win windows winleft leftwin lwin superleft meta metaleft cmd command os",
    "Super_R": "winright rightwin rwin superright metaright",
    "Menu": "apps contextmenu",
    "Up": "arrowup uparrow",
    "Down": "arrowdown downarrow",
    "Left": "arrowleft leftarrow",
    "Right": "arrowright rightarrow",
    "Page_Up": "pgup",
    "Page_Down": "pgdn pgdown pagedn",
    "Print": "printscreen prntscrn prtsc prtscr",
    "KP_Add": "add numpadadd",
    "KP_Subtract": "subtract numpadsubtract",
    "KP_Multiply": "multiply numpadmultiply",
    "KP_Divide": "divide numpaddivide",
    "KP_Decimal": "decimal numpaddecimal",
    "KP_Separator": "separator",
    "KP_Enter": "numpadenter",
    "grave": "backquote backtick",
    "asciitilde": "tilde",
    "apostrophe": "quote singlequote",
    "quotedbl": "doublequote",
    "minus": "dash hyphen",  # X11's own `hyphen` is the invisible soft hyphen.
    "equal": "equals",
    "period": "dot fullstop",
    "slash": "forwardslash",
    "bar": "pipe",
    "numbersign": "hash",
    "asterisk": "star",
    "asciicircum": "caret",
    "exclam": "exclamation exclamationmark",
    "question": "questionmark",
    "less": "lessthan",
    "greater": "greaterthan",
    "parenleft": "leftparen",
    "parenright": "rightparen",
    "bracketleft": "leftbracket",
    "bracketright": "rightbracket",
    "braceleft": "leftbrace",
    "braceright": "rightbrace",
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
    raise InvalidArgumentError(f"There is no key called {name[:40]!r}; {_advice(name[:40])}")


def _advice(name: str) -> str:
    """What to write in place of an unknown name. A key is suggested only if the name is a typo of it."""
    parts = re.split(r"\s*[-+ ]\s*", name.strip())
    if len(parts) > 1 and all(len(part) == 1 or _plain(part) in _names() for part in parts):
        return f"for a chord, name its keys one by one: {', '.join(map(repr, parts))}."
    plain = _plain(name).removeprefix("key").removesuffix("key")
    close = {
        keysym: known
        for known, keysym in sorted(_names().items(), key=lambda item: -len(item[0]))
        if known == plain or (plain not in _names() and _is_typo(plain, known))
    }
    if 0 < len(close) <= _MAX_SUGGESTIONS:
        return f"did you mean {' or '.join(map(repr, sorted(close.values())))}?"
    return "use one character, or a name such as 'enter', 'ctrl', 'down' or 'f5'."


def _is_typo(written: str, known: str) -> bool:
    """Whether one letter was added, left out, changed or moved. A different digit is not a typo."""

    def shortened(name: str) -> set[str]:
        return {name, *(name[:at] + name[at + 1 :] for at in range(len(name)) if name[at].isalpha())}

    common = shortened(written) & shortened(known)
    return written[:1] == known[:1] and any(len(each) >= _MIN_COMMON_LETTERS for each in common)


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
