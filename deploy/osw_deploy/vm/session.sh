# Sourced by install.sh: an Xorg session that starts by itself and never asks anything.

start_session_at_boot() {
    if [ "$OSW_SESSION" = 1 ]; then
        systemctl --quiet enable osw-session.service
        return
    fi
    systemctl --quiet disable osw-session.service
    compgen -G '/usr/share/xsessions/*.desktop' >/dev/null ||
        fail "This guest has no Xorg session; install one, such as the package xfce4, and try again."
    log_in_automatically
    put /etc/xdg/autostart/osw.desktop <<END
[Desktop Entry]
Type=Application
Name=osw
Exec=/opt/osw/vm/join-session
NoDisplay=true
END
}

log_in_automatically() {
    local file
    for file in /etc/gdm3/custom.conf /etc/gdm3/daemon.conf; do
        [ -f $file ] || continue
        grep -q '^\[daemon\]' $file || echo '[daemon]' >>$file
        sed -i -E -e '/^\s*(WaylandEnable|AutomaticLoginEnable|AutomaticLogin)\s*=/d' \
            -e "/^\[daemon\]/a WaylandEnable=false\nAutomaticLoginEnable=true\nAutomaticLogin=$OSW_USER" $file
    done
    if [ -d /etc/lightdm ]; then
        printf '[Seat:*]\nautologin-user=%s\nautologin-user-timeout=0\n' "$OSW_USER" |
            put /etc/lightdm/lightdm.conf.d/90-osw.conf
    fi
    if command -v sddm >/dev/null; then
        local sessions=(/usr/share/xsessions/*.desktop)
        printf '[Autologin]\nUser=%s\nSession=%s\n' "$OSW_USER" "${sessions[0]##*/}" | put /etc/sddm.conf.d/90-osw.conf
    fi
}

turn_off_prompts() {
    printf 'APT::Periodic::Enable "0";\n' | put /etc/apt/apt.conf.d/99osw
    [ "$OSW_SESSION" = 0 ] || return 0
    [ ! -f /etc/update-manager/release-upgrades ] || sed -i 's/^Prompt=.*/Prompt=never/' /etc/update-manager/release-upgrades
    [ ! -f /etc/default/apport ] || sed -i 's/^enabled=.*/enabled=0/' /etc/default/apport
    ! command -v snap >/dev/null || timeout 60 snap refresh --hold || true
    local program
    for program in update-notifier org.gnome.Software gnome-software-service light-locker xfce4-screensaver; do
        [ ! -f /etc/xdg/autostart/$program.desktop ] ||
            printf '[Desktop Entry]\nHidden=true\n' | put_in_home .config/autostart/$program.desktop
    done
    echo yes | put_in_home .config/gnome-initial-setup-done
    set_gnome_settings
    open_the_keyring
}

set_gnome_settings() {
    command -v gsettings >/dev/null || return 0
    local schema key value
    while read -r schema key value; do
        # A guest has the schemas of its own desktop only.
        as_user gsettings writable "$schema" "$key" &>/dev/null || continue
        as_user dbus-run-session gsettings set "$schema" "$key" "$value"
    done <<END
org.gnome.desktop.interface toolkit-accessibility true
org.gnome.desktop.screensaver lock-enabled false
org.gnome.desktop.session idle-delay 0
org.gnome.settings-daemon.plugins.power sleep-inactive-ac-type nothing
org.gnome.software allow-updates false
com.ubuntu.update-notifier no-show-notifications true
END
}

# Automatic login cannot unlock a keyring that has a password, so applications get one that has none.
open_the_keyring() {
    local keyrings=.local/share/keyrings default
    default=$(cat "$home/$keyrings/default" 2>/dev/null || echo login)
    ! grep -qs '^\[keyring\]' "$home/$keyrings/$default.keyring" || return 0
    printf '[keyring]\ndisplay-name=osw\nlock-on-idle=false\nlock-after=false\n' | put_in_home $keyrings/osw.keyring
    printf osw | put_in_home $keyrings/default
}
