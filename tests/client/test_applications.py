"""The table of applications agrees with the scripts that install them, which cannot read it."""

import re

from osw._core.applications import IMAGE_APPS, PROVISION_APPS
from osw_deploy import definition


def test_the_applications_of_an_image_are_those_with_a_list_of_packages():
    listed = {path.stem for path in (definition.FOLDER / "packages").glob("*.txt")}
    assert listed == set(definition.IMAGE_PARTS)


def test_the_installer_of_virtual_machines_knows_each_further_application():
    script = (definition.FOLDER / "vm" / "apps.sh").read_text()
    further = set(PROVISION_APPS).difference(IMAGE_APPS)
    assert further == set(re.search(r'VM_APPS="(.*)"', script)[1].split())
