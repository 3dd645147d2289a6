((OSW_SESSION)) || exit 0

# The light session has no sound device, of which VLC would complain in a dialog.
as_user grep -q ^aout= .config/vlc/vlcrc || as_user sed -i '/^\[core\]/a aout=adummy' .config/vlc/vlcrc

# On Ubuntu, videos open in GNOME's player, and a task asks to make VLC the default. ffplay stands in for it.
mkdir -p /usr/local/share/applications
cp videos.desktop /usr/local/share/applications/
{
    echo '[Default Applications]'
    grep -o 'video/[^;]*' /usr/share/applications/vlc.desktop | sed 's/$/=videos.desktop/'
} >/etc/xdg/mimeapps.list
