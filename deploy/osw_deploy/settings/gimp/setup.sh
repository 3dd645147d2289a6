# The first start asks every plug-in what it does, which takes many seconds.
as_user env LANG=en_US.UTF-8 gimp-console --batch '(gimp-quit 0)'

# The window is maximized, and its right dock is as wide as on OSWorld's machine.
layout=$OSW_USER_HOME/.config/GIMP/2.10/sessionrc
if ((!OSW_KEEP)) && [[ ! -e $layout ]]; then
    sed 's/(maximized "no")/(maximized "yes")/; s/(right-docks-width "[0-9]*")/(right-docks-width "200")/' \
        /etc/gimp/2.0/sessionrc | as_user tee "$layout" >/dev/null
fi
