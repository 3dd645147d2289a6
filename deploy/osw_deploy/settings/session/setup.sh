# The dock shows only what is installed.
sed -n 's/^launcher_item_app = //p' /opt/osw/tint2rc | while read -r launcher; do
    [[ -e $launcher || $launcher == *google-chrome* && " $OSW_APPS " == *" chrom"* ]] ||
        sed -i "\\|$launcher|d" /opt/osw/tint2rc
done
glib-compile-schemas /usr/share/glib-2.0/schemas
