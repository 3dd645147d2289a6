"""A GTK dialog to run in a desktop: `python gtk_form.py NAME [LABEL...]`. "Fire" renames itself "Fired"."""

import sys
import time

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import GLib, Gtk  # noqa: E402


def ask(*_):
    question = Gtk.MessageDialog(
        transient_for=form, modal=True, title="Question", text="Go on?", buttons=Gtk.ButtonsType.OK_CANCEL
    )
    question.run()
    question.destroy()


def listing():
    rows = Gtk.ListStore(str, str)
    for number in range(200):
        rows.append([f"Row {number}", str(number * number)])
    view = Gtk.TreeView(model=rows)
    for index, title in enumerate(("Name", "Square")):
        view.append_column(Gtk.TreeViewColumn(title, Gtk.CellRendererText(), text=index))
    return Gtk.ScrolledWindow(child=view)


name, *labels = sys.argv[1:]
GLib.set_prgname(name)
form = Gtk.Dialog(title=name, default_width=520, default_height=480)
form.move(700, 300)
fire, question = Gtk.Button(label="Fire"), Gtk.Button.new_with_mnemonic("_Ask")
fire.connect("clicked", lambda _: fire.set_label("Fired"))
question.connect("clicked", ask)
hang = Gtk.Button(label="Hang")
hang.connect("clicked", lambda _: time.sleep(600))
pages = Gtk.Notebook(vexpand=True)
pages.append_page(listing(), Gtk.Label.new_with_mnemonic("_List"))
pages.append_page(Gtk.Scale.new_with_range(0, 0, 100, 5), Gtk.Label.new_with_mnemonic("_Scale"))
entry, prompt = Gtk.Entry(), Gtk.Label.new_with_mnemonic("_Name")
prompt.set_mnemonic_widget(entry)
agree = Gtk.CheckButton.new_with_mnemonic("A_gree")
for widget in (
    prompt,
    entry,
    agree,
    pages,
    fire,
    question,
    hang,
    *(Gtk.Label(label=label) for label in labels),
):
    form.get_content_area().add(widget)
form.connect("destroy", Gtk.main_quit)
form.show_all()
Gtk.main()
