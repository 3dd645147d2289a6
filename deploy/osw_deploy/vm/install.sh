#!/bin/bash
# What a virtual machine needs besides the desktop. ../install.sh --vm runs this last,
# and exports as_user, put_in_home, fail and install_missing to it.
# It only changes files, so it works in a chroot too; the daemon starts with the next boot.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
home=$(getent passwd "$OSW_USER" | cut -d: -f6)
export OSW_USER_HOME=$home

# put PATH: writes standard input there.
put() { install -D -m 644 /dev/stdin "$1"; }

install_guest_tools() {
    install_missing sudo open-vm-tools
    [ "$OSW_SESSION" = 1 ] || install_missing open-vm-tools-desktop
    # By default Tools reports the address every 30 s, and may pick one of Docker's.
    vmware-toolbox-cmd config set guestinfo poll-interval 2 2>/dev/null || true
    vmware-toolbox-cmd config set guestinfo exclude-nics 'docker*,veth*,virbr*,br-*' 2>/dev/null || true
    # Linked clones share a machine id, and must not share a DHCP lease.
    printf '[connection]\nipv4.dhcp-client-id=mac\n' | put /etc/NetworkManager/conf.d/osw.conf
    usermod -aG sudo "$OSW_USER"
    # Tasks give sudo this password. One that the user has is kept.
    [ "$(passwd -S "$OSW_USER" | cut -d' ' -f2)" = P ] || echo "$OSW_USER:password" | chpasswd
}

install_daemon() {
    install -D -m 755 -t /opt/osw/vm "$here"/bin/*
    install -d -o "$OSW_USER" /var/lib/osw
    [ -L /opt/osw/lib ] || rm -rf /opt/osw/lib
    ln -sfn /var/lib/osw/code /opt/osw/lib
    [ ! -f "$here/../code.tar" ] || as_user /opt/osw/vm/load-code <"$here/../code.tar"
    [ ! -f "$here/../key-digest" ] || put /etc/osw/key-digest <"$here/../key-digest"
    local unit
    for unit in "$here"/units/*; do
        sed "s/@USER@/$OSW_USER/" "$unit" | put "/etc/systemd/system/${unit##*/}"
    done
    systemctl --quiet enable osw-guest.service
}

. "$here/session.sh"
. "$here/flask.sh"
. "$here/apps.sh"

for app in $OSW_APPS; do
    [ -f "$here/../packages/$app.txt" ] || [[ " $VM_APPS " == *" $app "* ]] || fail "There is no application $app."
done
echo "Installing the daemon"
install_guest_tools
install_daemon
start_session_at_boot
turn_off_prompts
turn_off_flask
install_apps
