glib-compile-schemas /usr/share/glib-2.0/schemas

# Tasks expect a machine that is not on UTC.
ln -sfn /usr/share/zoneinfo/Asia/Hong_Kong /etc/localtime
rm -f /etc/timezone

# A file in /usr/local takes the place of the package's own for the same service.
session=/usr/local/share/dbus-1/services system=/usr/local/share/dbus-1/system-services
mkdir -p $session $system

# The shell and Files would start these services, which index, record, and look for drives, monitors and updates.
for name in org.freedesktop.Tracker3.Miner.Files org.gnome.Shell.Screencast org.gtk.vfs.UDisks2VolumeMonitor; do
    printf '[D-BUS Service]\nName=%s\nExec=/bin/false\n' $name >$session/$name.service
done
for name in org.freedesktop.ColorManager org.freedesktop.PackageKit; do
    printf '[D-BUS Service]\nName=%s\nExec=/bin/false\nUser=root\n' $name >$system/$name.service
done

# Where there is no systemd to start these services, the bus starts them itself.
for name in hostname timedate; do
    file=org.freedesktop.${name}1.service
    sed "s|^Exec=.*|Exec=/lib/systemd/systemd-${name}d|" /usr/share/dbus-1/system-services/$file >$system/$file
done

# On OSWorld's machine GIMP's file dialogs list one more place above Desktop. GTK 2 adds that row for the
# working directory, unless it is the home.
sed '/^Exec=/a Path=/home' /usr/share/applications/gimp.desktop >/usr/local/share/applications/gimp.desktop
