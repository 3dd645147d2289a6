#!/bin/bash
# Prepares an existing guest, as root: provision.sh USER APPS UNIX_TIME. It may be run again.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
trap 'echo "The installer ended with code $?"' EXIT
. "$here/flask.sh"

# A guest that was resumed lives in the past, where no package list or certificate is valid yet.
(($(date +%s) >= $3)) || date --set "@$3"

options=(--user "$1" --apps "$2")
[ -e /etc/systemd/system/display-manager.service ] || options+=(--session)
# OSWorld's own machine already is the desktop that its tasks expect.
[ -z "$(flask_units "$1")" ] || options+=(--keep)
bash "$here/../install.sh" "${options[@]}" --vm
