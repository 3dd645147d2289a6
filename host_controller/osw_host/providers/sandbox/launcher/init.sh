#!/bin/bash
# Process 1 of a sandbox, which nothing inside can kill. It keeps the session's programs running, and ends the
# sandbox when the X server has gone: with code 3 if it was killed, and 4 if it crashed. It runs as the guest's
# root if the system can be changed, and otherwise as the desktop's user.
#   init.sh WIDTHxHEIGHT SESSION KEY_DIGEST
screen=$1 session=$2 digest=$3
set -a
. /opt/osw/environment "$session"
HOME=/home/user USER=user LOGNAME=user SHELL=/bin/bash DISPLAY=:1 XAUTHORITY=/run/user/1000/Xauthority
PATH=/home/user/.local/bin:/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin
XDG_RUNTIME_DIR=/run/user/1000 DBUS_SESSION_BUS_ADDRESS=unix:path=/run/user/1000/bus
set +a
to_user=()
((EUID)) || to_user=(/usr/bin/setpriv --reuid 1000 --regid 1000 --init-groups)

# The X server asks for no cookie, but python-xlib prints a warning into a command's output if there is none.
"${to_user[@]}" /usr/bin/xauth -q add "$DISPLAY" . 00 2>/dev/null
cd "$HOME" || exit
echo unpacked || exit
# From here on the guest holds nothing of the host's.
exec </dev/null >>/run/osw/session.log 2>&1

# A shell's background programs would otherwise ignore Ctrl+C, and so would all that they start.
run() { exec "${to_user[@]}" /usr/bin/env --default-signal "$@"; }
bus() { run /usr/bin/dbus-daemon --session --nofork --nopidfile --address="$DBUS_SESSION_BUS_ADDRESS"; }
daemon() {
    run /opt/osw/venv/bin/python -I -m osw_guest \
        --listen unix:/run/osw/guest.sock --key-digest "$digest" --state-dir /run/osw
}
system() { exec /usr/bin/env -i PATH=/usr/sbin:/usr/bin /opt/osw/bin/system; }
session() {
    until [[ -S /tmp/.X11-unix/X1 && -S $XDG_RUNTIME_DIR/bus && -S /run/dbus/system_bus_socket ]]; do
        read -r -t 0.01 -u "$silence"
    done
    run /opt/osw/bin/session "$session" {silence}<&-
}

trap : HUP INT TERM
# With -displayfd the X server writes no lock file, for which a full disk would have no room.
run /opt/osw/bin/x-server "$session" "$screen" -displayfd 3 3>/dev/null &
x=$!
# It polls, because `wait -n` overlooks a program that ended just before. Reading a pipe that
# nobody writes to is a sleep that starts no process.
exec {silence}<> <(:)
declare -A pids
# Whether a program that has ended was asked or made to. The host's signal filter sees who did that, for ids
# below 16; the X server and the first daemon get such ids.
was_killed() {
    wait "$1"
    [[ $? =~ ^(0|130|137|143)$ ]] && (($1 < 16))
}
# The X server and the daemon are woken if something has stopped them.
while kill -CONT "$x" 2>/dev/null; do
    kill -CONT "${pids[daemon]-}" 2>/dev/null
    for program in daemon bus system session; do
        kill -0 "${pids[$program]-}" 2>/dev/null && continue
        [[ $program == daemon && ${pids[daemon]-} ]] && was_killed "${pids[daemon]}" && : >/run/osw/killed
        if [[ $program == session ]]; then session & else "$program" {silence}<&- & fi
        pids[$program]=$!
    done
    read -r -t 0.1 -u "$silence"
done
was_killed "$x" && exit 3
exit 4
