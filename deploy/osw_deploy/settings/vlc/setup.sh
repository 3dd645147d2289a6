((OSW_SESSION)) || exit 0

open_videos_with() {
    echo '[Default Applications]'
    grep -o 'video/[^;]*' /usr/share/applications/vlc.desktop | sed "s/\$/=$1/"
}

# On Ubuntu, videos open in Totem, and a task asks to make VLC the default.
open_videos_with org.gnome.Totem.desktop >/etc/xdg/gnome-mimeapps.list
# Totem needs OpenGL, which the light session does without, so there ffplay stands in for it.
cp videos.desktop /usr/local/share/applications/
open_videos_with videos.desktop >/etc/xdg/openbox-mimeapps.list
