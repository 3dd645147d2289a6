"""Providers, which run desktops. Each registers its class as an entry point, and is imported on first use."""

from importlib.metadata import entry_points
from pathlib import Path

from osw.errors import PreconditionError
from osw.local.pools import PROVIDER_ENTRY_POINTS, PoolConfig
from osw_host.providers.base import Provider


def provider_class(name: str) -> type[Provider]:
    """Return the class registered under `name`. Raises PreconditionError if it cannot be used here."""
    targets = {entry.value: entry for entry in entry_points(group=PROVIDER_ENTRY_POINTS, name=name)}
    if len(targets) != 1:
        cause = f"is registered as {' and '.join(sorted(targets))}" if targets else "is not registered"
        raise PreconditionError(f"The provider {name!r} {cause}; install exactly one package that has it.")
    ((target, entry),) = targets.items()
    try:
        found = entry.load()
    except (ImportError, AttributeError) as error:
        raise PreconditionError(f"The provider {name!r} cannot be loaded from {target}: {error}.") from error
    if not (isinstance(found, type) and issubclass(found, Provider)):
        raise PreconditionError(f"The provider {name!r} names {target}, which is no subclass of Provider.")
    return found


def make_provider(config: PoolConfig, home: Path) -> Provider:
    return provider_class(config.provider)(config, home)
