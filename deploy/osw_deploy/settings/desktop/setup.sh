locale -a | grep -qx en_US.utf8 || localedef --no-archive -i en_US -f UTF-8 en_US.UTF-8
glib-compile-schemas /usr/share/glib-2.0/schemas
as_user env LC_ALL=C xdg-user-dirs-update
as_user touch .bash_history
# Tasks read the history while the terminal is still open.
as_user grep -qs 'history -a' .bashrc ||
    as_user bash -c 'sed -i "\$a PROMPT_COMMAND=\"history -a\${PROMPT_COMMAND:+; \$PROMPT_COMMAND}\"" .bashrc'
