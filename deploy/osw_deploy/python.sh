#!/bin/bash
# The installer's python stage: the daemon's own environment, and pyautogui for the desktop's `python`.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
export PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore

python=/usr/bin/python3
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    install_missing python3.11-venv
    python=python3.11
fi
[[ -x /opt/osw/venv/bin/pip ]] || "$python" -m venv /opt/osw/venv
/opt/osw/venv/bin/pip install --progress-bar off --only-binary :all: --requirement "$here/requirements.txt"
mkdir -p /opt/osw/lib
echo /opt/osw/lib >"$(echo /opt/osw/venv/lib/python3*/site-packages)/osw.pth"

# Without its dependencies, because one of them, python3-xlib 0.15, would hide the system's newer Xlib.
PIP_BREAK_SYSTEM_PACKAGES=1 /usr/bin/python3 -m pip install --progress-bar off --no-deps --no-build-isolation \
    pyautogui==0.9.54 mouseinfo==0.1.3 pymsgbox==1.0.9 pyperclip==1.9.0 pyscreeze==1.0.1 pytweening==1.2.0
