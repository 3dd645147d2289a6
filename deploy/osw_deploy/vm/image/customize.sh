#!/bin/bash
# customize.sh OPTION...: run inside a new Debian system, with the installer in /mnt, to make it the QEMU image.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
[ ! -f /mnt/certificates ] || export PIP_CERT=/mnt/certificates

echo "I: running the installer"
bash /mnt/install.sh "$@" --vm

printf 'virtio_pci\nvirtio_blk\next4\n' >>/etc/initramfs-tools/modules
update-initramfs -u

echo user-virtual-machine >/etc/hostname
printf '127.0.0.1 localhost user-virtual-machine\n::1 localhost\n' >/etc/hosts
echo 'nameserver 10.0.3.3' >/etc/resolv.conf
cat >/etc/systemd/network/osw.network <<END
[Match]
Type=ether
Driver=virtio_net

[Network]
Address=10.0.3.15/24
Gateway=10.0.3.2
LinkLocalAddressing=no
END
systemctl --quiet enable systemd-networkd.service
# None of these has anything to do here, and a timer would go off in the middle of an episode.
systemctl --quiet mask getty.target systemd-networkd-wait-online.service timers.target e2scrub_reap.service
find /mnt -mindepth 1 -delete
