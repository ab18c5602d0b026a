"""Settings of the service, read from `RAREWEAK_*` variables."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated, Any, Self

import platformdirs
from pydantic import Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from rareweak import limits, resources
from rareweak.limits import InputLimits

DEFAULT_UNPACKED_BYTES = 2 * 2**30


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach `host`."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _at_most(largest: int) -> Any:
    return Field(largest, ge=1, le=largest)


class Settings(BaseSettings):
    """What the API and the workers share. docs/service.md describes each setting."""

    model_config = SettingsConfigDict(env_prefix="RAREWEAK_", env_ignore_empty=True)

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("rareweak"))
    database_url: SecretStr | None = None
    storage_url: SecretStr | None = None
    threads: int | None = Field(None, ge=1, le=4096)
    cache_bytes: int | None = Field(None, ge=0)
    retention_days: float | None = Field(None, gt=0)
    worker_timeout_seconds: float = Field(30, ge=1)
    shutdown_seconds: int = Field(20, ge=0)

    max_unpacked_bytes: int = Field(DEFAULT_UNPACKED_BYTES, ge=1)
    max_sites: int = _at_most(InputLimits.sites)
    max_coupled_pairs: int = _at_most(InputLimits.coupled_pairs)
    max_observations: int = _at_most(InputLimits.observations)
    max_draws: int = _at_most(InputLimits.draws)
    max_cells: int = _at_most(InputLimits.cells)
    max_sets: int = _at_most(InputLimits.sets)
    max_calls: int = _at_most(InputLimits.calls)

    @field_validator("database_url")
    @classmethod
    def _is_postgresql(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.match(r"postgres(ql)?(\+\w+)?://", url.get_secret_value()):
            raise ValueError("it must start with postgresql://; leave it unset for SQLite")
        return url

    def library_limits(self) -> dict[str, int]:
        """The limits that the library enforces, by its names for them."""
        return {name: getattr(self, f"max_{name}") for name in vars(InputLimits())}

    def apply(self) -> None:
        """Configure the library for this process."""
        resources.configure(threads=self.threads, cache_bytes=self.cache_bytes)
        vars(limits.current).update(self.library_limits())


class ApiSettings(Settings):
    """What the API needs besides."""

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    processes: int = Field(1, ge=1, le=256)
    worker: bool = True
    api_keys: Annotated[list[SecretStr], NoDecode] = []

    max_seconds: float = Field(600, gt=0)
    max_body_bytes: int = Field(256 * 2**20, ge=1)
    max_dataset_bytes: int = Field(64 * 2**30, ge=1)
    max_stored_bytes: int = Field(256 * 2**30, ge=1)
    max_queued_jobs: int = Field(1000, ge=1)
    max_requests: int = Field(256, ge=1)

    @field_validator("api_keys", mode="before")
    @classmethod
    def _split(cls, keys: Any) -> Any:
        if not isinstance(keys, str):
            return keys
        listed = [key.strip() for key in keys.split(",") if key.strip()]
        if not listed:
            raise ValueError("it is set, but holds no key")
        return listed

    @model_validator(mode="after")
    def _is_closed_to_strangers(self) -> Self:
        if not (self.api_keys or is_loopback(self.host)):
            raise ValueError(
                f"anyone could use a service on {self.host}; "
                "set RAREWEAK_API_KEYS, or listen on 127.0.0.1"
            )
        return self
