#!/bin/bash
# make-disk.sh FILE COMMAND...: makes FILE an ext4 file system that holds the tar that COMMAND prints.
set -euo pipefail
disk=$1
shift
export PATH=$PATH:/usr/sbin:/sbin TMPDIR=${TMPDIR:-/var/tmp}

# Files keep their owners only under a root. An ordinary user's one is another user to the host: it cannot
# enter the private folder that FILE is in, so it gets FILE already open.
as_root=()
((EUID == 0)) || as_root=(mmdebstrap --unshare-helper)
chmod 666 "$disk"
cd /
"$@" | "${as_root[@]}" bash -euo pipefail -c '
    root=$(mktemp -d)
    trap "rm -rf \"$root\"" EXIT
    tar -x -C "$root" --numeric-owner --exclude="./dev/*"
    echo "I: writing the disk" >&2
    mke2fs -q -F -t ext4 -i 65536 -E lazy_itable_init=0,lazy_journal_init=1 -d "$root" /proc/self/fd/3
' 3<>"$disk"
