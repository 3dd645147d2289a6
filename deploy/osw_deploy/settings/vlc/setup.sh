((OSW_UBUNTU)) || exit 0

# On Ubuntu, videos open in GNOME's player, and a task asks to make VLC the default.
{
    echo '[Default Applications]'
    grep -o 'video/[^;]*' /usr/share/applications/vlc.desktop | sed 's/$/=org.gnome.Totem.desktop/'
} >/etc/xdg/mimeapps.list
