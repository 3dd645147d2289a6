glib-compile-schemas /usr/share/glib-2.0/schemas

mkdir -p /usr/share/backgrounds
rm -f /usr/share/backgrounds/osw.png
python3 - <<'END'
import gi

gi.require_version("GdkPixbuf", "2.0")
from gi.repository import GdkPixbuf

GdkPixbuf.Pixbuf.new_from_file("wallpaper.svg").savev("/usr/share/backgrounds/osw.png", "png")
END

# These are no applications for the user, and must not turn up in a search.
for name in tint2 tint2conf; do
    printf '[Desktop Entry]\nHidden=true\n' >/usr/local/share/applications/$name.desktop
done
