#!/bin/bash
# The one definition of the desktop. Run it as root in Debian 12 or Ubuntu 22.04+; running it again is harmless.
#
#   --user NAME       the desktop's user, made if missing (default: user)
#   --apps A,B        any of libreoffice, chromium, gimp, vlc, thunderbird, files, code
#   --keep            leave alone the applications and settings that the system already has
#   --session         add a light X session, for a system without a desktop environment
#   --ubuntu          with --session, in Debian: also add GNOME, laid out as on OSWorld's machine
#   --only STAGE      run only one of the stages: packages, python, settings
#   --vm              then set up a virtual machine's services, with vm/install.sh
#
# The desktop is made of parts. A part has packages/PART.txt, and may have conda/PART.txt and settings/PART/.
# Of its settings, root/ is copied to /, home/ to the user's home, and setup.sh is run.
set -euo pipefail
umask 022
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

fail() { echo "$*" >&2; exit 1; }

export OSW_USER=user OSW_APPS='' OSW_KEEP=0 OSW_SESSION=0 OSW_UBUNTU=0
stages='packages python settings' vm=0
while (($#)); do
    case $1 in
    --user) OSW_USER=${2:?--user needs a name}; shift ;;
    --apps) OSW_APPS=${2?--apps needs a list}; OSW_APPS=${OSW_APPS//,/ }; shift ;;
    --only) stages=${2:?--only needs a stage}; shift ;;
    --keep) OSW_KEEP=1 ;;
    --session) OSW_SESSION=1 ;;
    --ubuntu) OSW_UBUNTU=1 ;;
    --vm) vm=1 ;;
    *) fail "There is no option $1; the top of $0 lists them." ;;
    esac
    shift
done
((EUID == 0)) || fail "The installer changes the system; run it with sudo."

parts=(tools)
((OSW_KEEP)) || parts+=(desktop)
((!OSW_SESSION)) || parts+=(session)
((!OSW_UBUNTU)) || parts+=(ubuntu)
for app in $OSW_APPS; do
    if [[ -f $here/packages/$app.txt ]]; then
        parts+=("$app")
    elif ((!vm)); then
        fail "There is no application $app; the top of $0 lists them."
    fi
done

install_missing() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    apt-get update
    apt-get -o DPkg::Lock::Timeout=600 install --yes --no-install-recommends "${missing[@]}"
}

# While an image is built without privileges, everything belongs to the one user that there is.
as_user() {
    local switch=()
    [[ -O $OSW_USER_HOME ]] || switch=(setpriv --reuid "$OSW_USER" --regid "$(id -g "$OSW_USER")" --init-groups)
    "${switch[@]}" env --chdir "$OSW_USER_HOME" HOME="$OSW_USER_HOME" "$@"
}

# put_in_home PATH: writes standard input to that file of the user's.
put_in_home() { as_user sh -c 'mkdir -p "$(dirname "$1")" && cat >"$1"' - "$1"; }
export -f as_user put_in_home fail install_missing

stage_packages() {
    local part packages=()
    for part in "${parts[@]}"; do
        mapfile -t -O "${#packages[@]}" packages < <(grep -v '^#' "$here/packages/$part.txt")
    done
    # Ubuntu has Chromium only as a snap, behind a package of another name.
    ! grep -qx ID=ubuntu /etc/os-release || packages=("${packages[@]/#chromium/chromium-browser}")
    install_missing "${packages[@]}"
    id "$OSW_USER" &>/dev/null || useradd --create-home --shell /bin/bash "$OSW_USER"
}

stage_python() { bash "$here/python.sh" "${parts[@]}"; }

stage_settings() {
    local part folder
    OSW_USER_HOME=$(getent passwd "$OSW_USER" | cut -d: -f6)
    export OSW_USER_HOME
    for part in "${parts[@]}"; do
        folder=$here/settings/$part
        echo "Settings of $part"
        # Files are replaced, never written to: an image shares them with its earlier stages.
        if [[ -d $folder/root ]]; then
            cp -r --remove-destination --no-preserve=mode "$folder/root/." /
            (cd "$folder/root" && find . -path '*/bin/*' -type f -exec chmod 755 /{} ';')
        fi
        [[ ! -d $folder/home ]] || tar -c -C "$folder/home" . | as_user tar -x --skip-old-files --no-same-owner
        [[ ! -f $folder/setup.sh ]] || (cd "$folder" && bash -euo pipefail setup.sh)
    done
}

for stage in $stages; do "stage_$stage"; done
((!vm)) || bash "$here/vm/install.sh"
