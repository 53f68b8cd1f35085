"""The settings, each read from the environment variable FORECASTD_<NAME>."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.errors import LimitExceeded


def _split_on_commas(text: object) -> object:
    if isinstance(text, str):
        return [item.strip() for item in text.split(",") if item.strip()]
    return text


CommaSeparated = Annotated[list[str], NoDecode, BeforeValidator(_split_on_commas)]


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Limits(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FORECASTD_", frozen=True, env_ignore_empty=True)

    max_body_bytes: PositiveInt = 200_000_000
    max_unpacked_bytes: PositiveInt = 1_000_000_000
    max_series_per_call: PositiveInt = 5_000
    max_series_per_dataset: PositiveInt = 1_000_000
    max_points: PositiveInt = 1_000_000
    max_horizon: PositiveInt = 10_000
    max_reply_numbers: PositiveInt = 20_000_000
    max_arma_lag: PositiveInt = 1_000
    max_grid_candidates: PositiveInt = 5_000
    max_series_seconds: PositiveFloat = 30
    max_call_seconds: PositiveFloat = 120

    def enforce(self, limit: str, amount: int, subject: str, location: str | None = None) -> None:
        """Refuse an `amount` above the setting named `limit`. `subject` says what was counted."""
        allowed = getattr(self, limit)
        if amount > allowed:
            raise LimitExceeded(
                f"{subject} is {amount:,}, over the limit of {allowed:,}. "
                f"Ask for less, or raise FORECASTD_{limit.upper()}.",
                location=location,
            )


class Settings(Limits):
    data_dir: Path = Path("data")
    database_url: str | None = Field(default=None, repr=False)
    threads: NonNegativeInt = Field(default_factory=_usable_cores)
    api_keys: CommaSeparated = Field(default=[], repr=False)
    read_keys: CommaSeparated = Field(default=[], repr=False)
    webhook_allow: CommaSeparated = []

    @property
    def call_threads(self) -> int:
        """Threads for one-call requests, which a server answers even with no share in runs."""
        return self.threads or _usable_cores()
