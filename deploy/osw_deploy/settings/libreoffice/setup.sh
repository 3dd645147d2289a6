program=/usr/lib/libreoffice/program
sed -i --follow-symlinks 's/^Logo=1/Logo=0/' $program/sofficerc
((OSW_KEEP)) || bash -euo pipefail layout.sh
((OSW_KEEP || !OSW_SESSION)) || bash -euo pipefail clock.sh
# A profile that has been through its first start opens a document a second sooner.
as_user env LANG=en_US.UTF-8 soffice --headless --terminate_after_init
