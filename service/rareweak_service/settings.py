"""Settings of the service, read from `RAREWEAK_*` variables."""

from pathlib import Path

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    """docs/service.md describes each setting."""

    model_config = SettingsConfigDict(env_prefix="RAREWEAK_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    data_dir: Path | None = None
    threads: int | None = Field(None, ge=1, le=4096)
    cache_bytes: int | None = Field(None, ge=0)
    max_body_bytes: int = Field(256 * 2**20, ge=1)
    max_seconds: float = Field(600, gt=0)
