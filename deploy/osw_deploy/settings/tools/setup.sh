# pyautogui refuses to start without this file.
as_user touch .Xauthority
((!OSW_KEEP)) || exit 0

# As in Ubuntu 22.04, pip installs into the system's Python.
printf '[global]\nbreak-system-packages = true\ndisable-pip-version-check = true\n' |
    install -D -m 644 /dev/stdin /etc/xdg/pip/pip.conf
# Setups run `apt-get update` before they install what is already there. Without a network, it gives up at once.
echo 'Acquire::Retries::Delay "false";' >/etc/apt/apt.conf.d/90osw
