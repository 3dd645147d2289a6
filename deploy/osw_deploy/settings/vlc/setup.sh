# The light session has no sound device, of which VLC would complain in a dialog.
if ((OSW_SESSION)); then
    as_user grep -q ^aout= .config/vlc/vlcrc || as_user sed -i '/^\[core\]/a aout=adummy' .config/vlc/vlcrc
fi
