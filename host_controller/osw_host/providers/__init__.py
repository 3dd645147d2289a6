"""Providers: what runs a desktop. Each is imported only when it is used."""

from importlib import import_module
from pathlib import Path

from osw.local.pools import PoolConfig
from osw_host.providers.base import Provider


def make_provider(config: PoolConfig, home: Path) -> Provider:
    """Each provider is a package here that exports `create(config, home)`."""
    provider: Provider = import_module(f"{__name__}.{config.provider}").create(config, home)
    return provider
