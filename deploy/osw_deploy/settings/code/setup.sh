[[ -d /usr/lib/chromium ]] || fail "The application code needs Debian's Chromium; use --app vscode here."

# Processes take their name from the program's file. With these links to Chromium's files, VS Code's
# processes are called `code`, so that `pkill code` ends them and `pkill chrome` does not.
rm -rf /usr/lib/osw-code
cp --archive --link /usr/lib/chromium /usr/lib/osw-code
for name in chrome chromium; do
    [[ ! -f /usr/lib/osw-code/$name ]] || mv "/usr/lib/osw-code/$name" /usr/lib/osw-code/code
done

# Microsoft's own VS Code keeps its command.
[[ -e /usr/bin/code ]] || ln -sfn /opt/osw/code/bin/code /usr/local/bin/code

# Tasks write their settings here before VS Code has ever run.
as_user mkdir -p .config/Code/User .vscode/extensions
