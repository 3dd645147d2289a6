#!/bin/bash
# Runs on the host, in new mount, network and process namespaces, and becomes a sandbox's bubblewrap.
# The guest lives in namespaces below these, so it can change neither its mounts nor its network.
#   enter.sh IMAGE CODE INIT DISK_MB COMMAND...
set -eu
image=$1 code=$2 init=$3 disk_mb=$4
shift 4

# While /proc is still the host's, it has the number by which the host knows this process.
read -r pid _ </proc/self/stat
echo "$pid"

# If the host runs out of memory after all, a guest goes first.
echo 500 >/proc/self/oom_score_adj

# All that the guest can write is in memory, and capped. /run has a cap of its own, so that the
# daemon and the X server still work when the guest's disk is full.
mount -n -t tmpfs -o size=64m,nr_inodes=16k,mode=755 run /sys
cd /sys
mkdir root code disk run
mount -n -t tmpfs -o "size=${disk_mb}m,nr_inodes=$((disk_mb * 64))" disk disk
mount -n --bind "$image" root
mount -n --bind "$code" code
mount -n -t proc proc /proc
install -m 755 "$init" init
mkdir -m 1777 disk/tmp disk/var-tmp disk/shm x11-sockets
mkdir -m 755 disk/home daemon x11-keymaps
[[ -z ${GUEST_UID-} ]] || chown "$GUEST_UID:$GUEST_UID" disk/* run daemon x11-*
exec "$@"
