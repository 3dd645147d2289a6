"""Things to put on a desktop's screen, for tests and benchmarks of what it shows."""

import io
import random
import textwrap

import PIL.Image

from osw import images

PAGE = "/tmp/page.html"
TYPED = "/tmp/typed.txt"

_GTK = """
import subprocess, threading, time
import gi
gi.require_versions({"Gdk": "3.0", "Gtk": "3.0"})
from gi.repository import Gdk, GLib, Gtk

window = Gtk.Window(title="scene")
window.set_default_size(600, 400)

def paint(red, green, blue):
    area = Gtk.Label(label="painted")
    style = Gtk.CssProvider()
    style.load_from_data(f"* {{ background: rgb({red}, {green}, {blue}) }}".encode())
    area.get_style_context().add_provider(style, Gtk.STYLE_PROVIDER_PRIORITY_USER)
    for child in window.get_children():
        window.remove(child)
    window.add(area)
    window.show_all()

def on_key(handler):
    window.connect("key-press-event", lambda *_: handler())

def on_scroll(handler):
    window.add_events(Gdk.EventMask.SCROLL_MASK)
    window.connect("scroll-event", lambda *_: handler())
"""

_WORDS = (  # noqa: SIM905
    "the of and a to in is that for it as with was on be by at this from or an are not but which have "
    "river harbour council season market library engine valley railway museum winter bridge garden"
).split()


def gtk_program(body):
    """The command of a GTK program. `body` may use the window and the functions of `_GTK`."""
    return ["python", "-c", f"{_GTK}\n{textwrap.dedent(body)}\nGtk.main()"]


def show(desktop, body):
    desktop.launch(gtk_program(body))
    desktop.activate_window("scene", strict=True, wait=60)


def show_editor(desktop):
    """A text area that keeps its text in the file `TYPED`."""
    show(
        desktop,
        f"""
        view = Gtk.TextView(wrap_mode=Gtk.WrapMode.CHAR)
        def save(buffer):
            GLib.file_set_contents("{TYPED}", buffer.props.text.encode())
        view.get_buffer().connect("changed", save)
        window.add(Gtk.Frame(label="Editor", child=view))
        window.show_all()
        """,
    )
    desktop.write(TYPED, "")
    assert desktop.settle(60)


def show_picture(desktop, picture):
    """Fill the screen with a picture of its size. The wheel mirrors it."""
    saved = io.BytesIO()
    picture.save(saved, "BMP")
    desktop.write("/tmp/picture.bmp", saved.getvalue())
    show(
        desktop,
        """
        image = Gtk.Image(file="/tmp/picture.bmp")
        on_scroll(lambda: image.set_from_pixbuf(image.get_pixbuf().flip(True)))
        window.add(image)
        window.fullscreen()
        window.show_all()
        """,
    )
    assert desktop.settle(60)


def show_page(desktop, html):
    desktop.write(PAGE, f"<!doctype html><meta charset=utf-8><title>scene</title>{html}")
    desktop.launch(["google-chrome", f"file://{PAGE}"])
    desktop.activate_window("scene", wait=60)


def article(sections=200):
    """A long page with headings, prose, links and tinted boxes."""
    chance = random.Random(1)

    def words(count):
        return " ".join(chance.choices(_WORDS, k=count))

    body = "".join(
        f"<h2>{words(4).title()}</h2>"
        f"<aside style='background: linear-gradient(hsl({37 * number} 60% 85%), white)'>{words(25)}</aside>"
        + "".join(f"<p>{words(40)} <a href=#>{words(3)}</a> {words(30)}." for _ in range(3))
        for number in range(sections)
    )
    style = (
        "body { font: 16px/1.5 sans-serif; margin: 0 15% } aside { float: right; width: 20%; padding: 1em }"
    )
    return f"<style>{style}</style>{body}"


def noise(width, height):
    return PIL.Image.frombytes("RGB", (width, height), random.Random(1).randbytes(3 * width * height))


def resize_screen(desktop, width, height):
    """Change the resolution, to at most that which the desktop started with."""
    mode = f"{width}x{height}"
    timings = f"0 {width} {width} {width} {width} {height} {height} {height} {height}"
    desktop.run(["sh", "-c", f"xrandr --newmode {mode} {timings}; xrandr --addmode screen {mode}"])
    done = desktop.run(["xrandr", "--output", "screen", "--mode", mode])
    assert done.code == 0, done.stderr


def plain_grab(desktop):
    """The screen as Pillow grabs it inside the desktop, with none of our code."""
    # Unless it is given a display, Pillow runs gnome-screenshot.
    source = "import sys, PIL.ImageGrab; PIL.ImageGrab.grab(xdisplay='').save(sys.stdout.buffer, 'PPM')"
    return PIL.Image.open(io.BytesIO(desktop.run(["python", "-c", source], max_output=2**26).stdout))


def picture_of(desktop, **options):
    return images.decode(desktop.screenshot(images.image_options(**options)))
