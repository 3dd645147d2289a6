"""A task's folders, as they arrive in the desktop."""

import osw
from tests.support.sandbox import shell
from tests.support.tasks import make_task, save, step


def test_an_uploaded_folder_keeps_its_empty_folders_scripts_and_links(desktop, tmp_path):
    save(tmp_path / "project/bin/run.sh", "#!/bin/sh\necho ran").chmod(0o755)
    save(tmp_path / "project/notes.txt", "notes")
    save(tmp_path / "shared.txt", "shared")
    for empty in ("project/empty", "nothing"):
        (tmp_path / empty).mkdir()
    links = {"run": "bin/run.sh", "tools": "bin", "broken": "absent", "borrowed": "../shared.txt"}
    for name, target in links.items():
        (tmp_path / "project" / name).symlink_to(target)
    files = [{"local_path": "project/", "path": "~/up"}, {"local_path": "nothing", "path": "up/nothing"}]
    assert not desktop.start(osw.load_task(make_task(step("upload_file", files=files)), tmp_path)).verdict
    listing = shell(desktop, r"find up -mindepth 1 -printf '%P %y %m %l\n'")
    assert sorted(line.strip() for line in listing.splitlines()) == [
        "bin d 755",
        "bin/run.sh f 755",
        "borrowed f 644",
        "broken l 777 absent",
        "empty d 755",
        "notes.txt f 644",
        "nothing d 755",
        "run l 777 bin/run.sh",
        "tools l 777 bin",
    ]
    assert shell(desktop, "up/run; cat up/borrowed") == "ran\nshared"
