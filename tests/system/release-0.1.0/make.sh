#!/usr/bin/env bash
# How the other files in this folder were made, once, with release 0.1.0 (commit 023434a) on PATH.
# They stand for what users have on their disks, so never make them again with a later release, or edit them.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
OSW_HOME=$(mktemp -d)
export OSW_HOME
trap 'osw-ctl down --force; rm -rf "$OSW_HOME"' EXIT

# A pool, with a small screen to keep the screenshots small.
osw-ctl up --screen 640x480 --memory 2048

# A sandbox snapshot. The applications' own files are removed to keep it small.
osw-ctl exec -- sh -ec '
  rm -rf .cache .config
  mkdir -p Documents/kept/empty
  cd Documents/kept
  echo "Written with osw 0.1.0." >note.txt
  printf "#!/bin/sh\necho ran\n" >script
  chmod +x script
  ln -s note.txt link'
osw-ctl snapshot create kept --launch 'mousepad Documents/kept/note.txt'

# Two runs, each with the report that the release gave of it.
osw-ctl run @examples --domain os --domain libreoffice_calc --agent solution --out runs/solved
osw-ctl run @examples --domain libreoffice_calc --agent noop --out runs/idle
for run in solved idle; do
  osw-ctl report "runs/$run" --json >"runs/$run.report.json"
done

# The description of a QEMU snapshot. A real one's disk and memory are far too large to commit, so no machine
# is booted: the release's own store writes the description of a made-up machine, beside two placeholders.
python - <<'END'
from osw.home import home_dir
from osw_host.providers.qemu.hardware import Hardware
from osw_host.providers.qemu.store import DISK, MEMORY, Store

store = Store(home_dir() / "snapshots/qemu", home_dir() / "scratch")
hardware = Hardware("/vms/disk.qcow2", "0123456789ab", "pc-q35-7.2", False, 2, 4096, 1920, 1080, "")
with store.adding("browser", hardware, "digest", "init_state", ["google-chrome"]) as folder:
    for name in (DISK, MEMORY):
        (folder / name).write_text("placeholder\n")
END

mkdir home
cp -r "$OSW_HOME"/{pools,snapshots} home
