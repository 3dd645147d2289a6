"""Runs inside a desktop: a GTK text area that logs its input to /tmp/probe.log, a JSON list a line."""

import json

import gi

gi.require_versions({"Gdk": "3.0", "Gtk": "3.0"})
from gi.repository import Gdk, Gtk  # noqa: E402

MODIFIERS = {"shift": 1, "ctrl": 4, "alt": 8}
KINDS = {
    Gdk.EventType.BUTTON_PRESS: "down",
    Gdk.EventType.DOUBLE_BUTTON_PRESS: "double",
    Gdk.EventType.TRIPLE_BUTTON_PRESS: "triple",
    Gdk.EventType.BUTTON_RELEASE: "up",
    Gdk.EventType.MOTION_NOTIFY: "motion",
    Gdk.EventType.SCROLL: "scroll",
    Gdk.EventType.KEY_PRESS: "key",
    Gdk.EventType.KEY_RELEASE: "key-up",
}
log = open("/tmp/probe.log", "a", buffering=1)  # noqa: PTH123, SIM115


def record(event):
    kind = KINDS.get(event.type)
    if kind:
        held = [name for name, mask in MODIFIERS.items() if event.get_state()[1] & mask]
        if kind.startswith("key"):
            details = ["+".join([*held, Gdk.keyval_name(event.get_keyval()[1])])]
        else:
            what = {"motion": "", "scroll": event.get_scroll_direction()[1].value_nick}
            button = what.get(kind, str(event.get_button()[1]))
            details = ["+".join([*held, button]), *map(round, event.get_root_coords()[1:])]
        print(json.dumps([kind, *details]), file=log)
    # The pointer only gets logged, so that it opens no menu and pastes nothing.
    if not kind or kind.startswith("key"):
        Gtk.main_do_event(event)


window = Gtk.Window(title="Probe")
area = Gtk.ScrolledWindow()
area.add(Gtk.TextView(wrap_mode=Gtk.WrapMode.CHAR))
window.add(area)
window.connect("destroy", Gtk.main_quit)
window.maximize()
window.show_all()
Gdk.event_handler_set(record)
Gtk.main()
