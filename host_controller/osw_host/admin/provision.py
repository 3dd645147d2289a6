"""`python -m osw_host.provision`: one job in and its result out, as JSON; progress on standard error."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from osw._core.logs import configure_logging
from osw._core.terminal import progress
from osw.errors import OswError, PreconditionError
from osw.local.pools import PoolConfig
from osw_host.providers import make_provider


def _vmx(
    vmx: str, user: str, password: str, apps: list[str], start: str | None, installer: str
) -> dict[str, str]:
    from osw_host.providers.vmware.provision import provision_vmx, write_installer
    from osw_host.providers.vmware.vmrun import Login

    if installer:
        write_installer(Path(vmx), Login(user, password), apps, Path(installer))
        return {"vmx": vmx, "installer": installer}
    return {"vmx": vmx, "snapshot": provision_vmx(Path(vmx), Login(user, password), apps, start, progress)}


def _image(image: str, output: str, user: str, apps: list[str]) -> dict[str, str]:
    _require_linux()
    from osw_host.providers.qemu.provision import provision_image

    provision_image(Path(image), Path(output), user, apps, progress)
    return {"image": output}


def _build(provider: str, apps: list[str]) -> dict[str, str]:
    _require_linux()
    if provider == "qemu":
        from osw_host.providers.qemu.image import BuiltImage

        image = BuiltImage(apps)
        image.build(progress)
        return {"provider": provider, "image": f"qemu-{image.id}", "path": str(image.path)}
    # In a home of its own, because preparing also clears away what it takes for a dead controller's work.
    with tempfile.TemporaryDirectory() as home:
        sandboxes = make_provider(PoolConfig(provider, apps=tuple(apps)), Path(home))
        sandboxes.prepare(progress)
        return {"provider": provider, "image": sandboxes.image()}


def _require_linux() -> None:
    if sys.platform != "linux":
        raise PreconditionError("Images are made and run on Linux only; on this system, use VMware.")


def main() -> None:
    configure_logging("provision")
    jobs: dict[str, Any] = {"vmx": _vmx, "image": _image, "build": _build}
    try:
        result = jobs[sys.argv[1]](**json.load(sys.stdin))
    except OswError as error:
        result = {"error": str(error), "code": error.code}
    except OSError as error:
        result = {"error": f"{error}.", "code": PreconditionError.code}
    except KeyboardInterrupt:
        sys.exit(130)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
