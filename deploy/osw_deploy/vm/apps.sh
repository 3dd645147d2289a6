# Sourced by install.sh: the applications that only a virtual machine can have.

VM_APPS="chrome vscode conda docker"
VSCODE_RELEASE=1.91.1 # The one that OSWorld's tasks were written for.
architecture=$(dpkg --print-architecture)

# with_download URL NAME COMMAND...: runs the command on the downloaded file.
with_download() {
    local url=$1 name=$2 folder
    shift 2
    install_missing ca-certificates curl
    folder=$(mktemp -d)
    curl --fail --silent --show-error --location --retry 3 --output "$folder/$name" "$url"
    chmod -R a+rX "$folder"
    "$@" "$folder/$name"
    rm -r "$folder"
}

install_deb() {
    apt-get update -qq
    with_download "$1" package.deb apt-get install -y -qq --no-install-recommends
}

install_chrome() {
    ! dpkg -s google-chrome-stable &>/dev/null || return 0
    [ "$architecture" = amd64 ] || fail "Chrome is built for amd64 only; use --app chromium."
    install_deb https://dl.google.com/linux/direct/google-chrome-stable_current_amd64.deb
}

install_vscode() {
    command -v code >/dev/null ||
        install_deb "https://update.code.visualstudio.com/$VSCODE_RELEASE/linux-deb-${architecture/amd64/x64}/stable"
    local settings=.config/Code/User/settings.json
    [ -f "$home/$settings" ] || put_in_home $settings <<END
{
    "security.workspace.trust.enabled": false,
    "update.mode": "none",
    "editor.accessibilitySupport": "on"
}
END
}

run_conda_installer() { as_user bash "$1" -b -p "$home/anaconda3"; }

install_conda() {
    [ ! -x "$home/anaconda3/bin/conda" ] || return 0
    with_download "https://github.com/conda-forge/miniforge/releases/latest/download/Miniforge3-Linux-$(uname -m).sh" \
        miniforge.sh run_conda_installer
    as_user "$home/anaconda3/bin/conda" init bash
}

install_docker() {
    command -v docker >/dev/null || install_missing docker.io
    groupadd --force --system docker
    usermod -aG docker "$OSW_USER"
}

install_apps() {
    local app
    for app in $OSW_APPS; do
        [[ " $VM_APPS " == *" $app "* ]] || continue
        echo "Installing $app"
        "install_$app"
    done
}
