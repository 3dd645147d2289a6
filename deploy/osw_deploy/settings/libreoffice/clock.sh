# Gives LibreOffice a clock that the guest daemon can move, so that a step need not wait for its timers.
# No file of a package is changed. See ooenv, and the daemon's settling/libreoffice.py.
program=/usr/lib/libreoffice/program
# What ooenv shares with libfaketime is known to suit only this version. With another, steps wait for the timers.
[[ $(dpkg-query -Wf '${Version}' libfaketime) == 0.9.10-* ]] || exit 0
faketime=$(dpkg -L libfaketime | grep /libfaketimeMT.so.1)

# The programs that LibreOffice starts inherit its LD_PRELOAD, and some of them hang under libfaketime. So the
# preload has a bare name. LibreOffice looks for that in its own folder first, and finds libfaketime there.
# Every other program finds a part of the C library that does nothing.
ln -sfn "$faketime" $program/osw-clock.so
ln -sfn "${faketime%/*/*}/libdl.so.2" /usr/lib/osw-clock.so
install -m 644 ooenv $program/ooenv
