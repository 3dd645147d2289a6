# OSWorld's Flask server runs any command for anyone who can reach the guest.

# Its unit has gone by several names, so it is also known by the script that it starts.
starts_flask_server() {
    local unit=$1 script folder
    [[ ${unit##*/} != osworld* ]] || return 0
    folder=$(sed -n 's/^WorkingDirectory=//p' "$unit" | tail -1)
    for script in $(sed -n 's/^ExecStart=//p' "$unit" | grep -oE "[^ \"']+\.py"); do
        [[ $script = /* ]] || script=$folder/$script
        ! { grep -qsE '^(import|from) flask' "$script" && grep -qs '/execute' "$script"; } || return 0
    done
    return 1
}

# flask_units USER: prints the files of its units, those that we have turned off included.
flask_units() {
    local unit home
    home=$(getent passwd "$1" | cut -d: -f6)
    for unit in {/etc/systemd/{system,user},"$home/.config/systemd/user"}/*.service{,.off}; do
        if [ -f "$unit" ] && starts_flask_server "$unit"; then echo "$unit"; fi
    done
}

turn_off_flask() {
    local unit
    flask_units "$OSW_USER" | while read -r unit; do
        [[ $unit != *.off ]] || continue
        echo "Turning off ${unit##*/}, which runs commands without authentication"
        mv "$unit" "$unit.off"
        ln -s /dev/null "$unit"
    done
}
