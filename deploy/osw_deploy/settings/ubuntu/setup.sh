glib-compile-schemas /usr/share/glib-2.0/schemas

# The shell and Files would start these services, which index, record and look for drives and calendars.
mkdir -p /usr/local/share/dbus-1/services
for name in org.freedesktop.Tracker3.Miner.Files org.gnome.Shell.CalendarServer org.gnome.Shell.Screencast \
    org.gtk.vfs.UDisks2VolumeMonitor; do
    printf '[D-BUS Service]\nName=%s\nExec=/bin/false\n' $name >/usr/local/share/dbus-1/services/$name.service
done
