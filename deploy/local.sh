#!/usr/bin/env bash
# Sets osw up in this checkout, and runs its demo or its tests. Each first installs what is missing.
#
#   deploy/local.sh setup          system packages, .venv and the desktop's image
#   deploy/local.sh demo           solve the example tasks in real applications
#   deploy/local.sh test [ARGS]    run the tests, without virtual machines and sweeps; ARGS go to pytest
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

PACKAGES=(bubblewrap debian-archive-keyring mmdebstrap nftables slirp4netns tesseract-ocr uidmap)
TEST_PACKAGES=(chromium e2fsprogs git iproute2 qemu-system-x86 qemu-utils socat)
PINS=deploy/constraints # deploy/pin.sh writes them.

say() { printf 'osw: %s\n' "$*" >&2; }
fail() { say "$*"; exit 1; }

install_packages() {
  command -v dpkg-query >/dev/null || { say "This system has no apt; make sure that it has: $*"; return; }
  local package missing=() sudo=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing system packages: ${missing[*]}"
  if ((EUID)); then
    sudo=(sudo)
    sudo -v 2>/dev/null || fail "That needs root; have an administrator run: apt-get install ${missing[*]}"
  fi
  "${sudo[@]}" apt-get update -qq || say "Some package lists could not be updated."
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

find_python() {
  local python
  for python in "${PYTHON:-python3}" python3.{11..15} /usr/bin/python3; do
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && { echo "$python"; return; }
  done
  return 1
}

make_venv() {
  local python
  find_python >/dev/null || install_packages python3
  python=$(find_python) || fail "Python 3.11 or later is needed; install it, or name it in PYTHON."
  "$python" -c 'import ensurepip' 2>/dev/null || install_packages "$(basename "$python")-venv"
  say "Making .venv"
  "$python" -m venv --clear .venv
  .venv/bin/python -m pip install --quiet --constraint "$PINS/checkout.txt" uv
}

# install_python NAME ARGUMENTS...: skipped while pyproject.toml, the pins and the checkout's place are the same.
install_python() {
  local stamp=.venv/.installed-$1 wanted
  wanted=$({ pwd; cat pyproject.toml "$PINS"/{checkout,build}.txt; } | sha256sum)
  shift
  .venv/bin/python -m uv --version >/dev/null 2>&1 || make_venv
  if [[ $(cat "$stamp" 2>/dev/null) != "$wanted" ]]; then
    say "Installing Python packages into .venv"
    .venv/bin/python -m uv pip install --quiet --python .venv --compile-bytecode \
      --constraints "$PINS/checkout.txt" --build-constraints "$PINS/build.txt" --editable "$@"
    echo "$wanted" >"$stamp"
  fi
  .venv/bin/python protos/generate.py
  # Where Python may not write its caches, every command and service would compile osw again as it starts.
  .venv/bin/python -m compileall -q clients/python/osw ./*/osw_*/
}

setup() {
  install_packages "${PACKAGES[@]}"
  install_python local '.[local]'
  .venv/bin/osw-ctl image build --provider sandbox
}

case ${1:-} in
  setup)
    setup
    say "Ready. Run: source .venv/bin/activate && osw-ctl up"
    ;;
  demo)
    setup
    out=$PWD/results/demo-$(date +%Y%m%d-%H%M%S)
    # A home of its own, so that the demo neither meets nor leaves any running desktop.
    OSW_HOME=$(mktemp -d)
    export OSW_HOME
    unset OSW_ADDRESS OSW_TOKEN
    trap '.venv/bin/osw-ctl down --force >/dev/null; rm -rf "$OSW_HOME"' EXIT
    .venv/bin/osw-ctl run @examples --agent solution --out "$out"
    ;;
  test)
    shift
    command -v npm >/dev/null || TEST_PACKAGES+=(nodejs npm)
    install_packages "${PACKAGES[@]}" "${TEST_PACKAGES[@]}"
    install_python test '.[all]' --group dev
    .venv/bin/osw-ctl image build --provider sandbox
    # Tests wait for much of their time, so three processes suit two cores. A later -m or -n replaces these.
    exec .venv/bin/python -m pytest -m 'not sweep and not vm' -n 3 --dist loadfile "$@"
    ;;
  *)
    sed -n '2,6s/^# \?//p' deploy/local.sh >&2
    exit 2
    ;;
esac
