# Lays LibreOffice out as it is on OSWorld's machine, without changing a file of its packages.
share=/usr/lib/libreoffice/share
install -m 644 osw-layout.xcd $share/registry/

# Version 7.4 added a button, Snap to Grid, which moves the rest of Impress's toolbar.
toolbar=soffice.cfg/modules/simpress/toolbar/standardbar.xml
sed 's/".uno:GridUse"/& toolbar:visible="false"/' $share/config/$toolbar |
    put_in_home .config/libreoffice/4/user/config/$toolbar

as_user test -e .config/gtk-3.0/gtk.css || put_in_home .config/gtk-3.0/gtk.css <formula-bar.css
