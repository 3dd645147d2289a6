#!/bin/bash
# python.sh PART...: the installer's python stage. It makes the daemon's own environment, adds pyautogui to
# the desktop's `python`, and installs the parts' conda packages.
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

# Each part that lists conda packages gets an environment of them in /opt/PART.
for part; do
    [[ -f $here/conda/$part.txt ]] || continue
    scratch=$(mktemp -d)
    /opt/osw/venv/bin/pip install --progress-bar off --only-binary :all: --target "$scratch" py-rattler==0.30.2
    HOME=$scratch PYTHONPATH=$scratch SSL_CERT_FILE=${PIP_CERT:-/etc/ssl/certs/ca-certificates.crt} \
        /opt/osw/venv/bin/python -P "$here/conda.py" "/opt/$part" "$here/conda/$part.txt"
    rm -r "$scratch"
done
