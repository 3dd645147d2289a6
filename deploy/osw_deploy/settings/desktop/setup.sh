locale -a | grep -qx en_US.utf8 || localedef --no-archive -i en_US -f UTF-8 en_US.UTF-8
glib-compile-schemas /usr/share/glib-2.0/schemas
as_user env LC_ALL=C xdg-user-dirs-update
as_user touch .bash_history
as_user grep -qs /opt/osw/bashrc .bashrc || as_user sed -i '$a . /opt/osw/bashrc' .bashrc
