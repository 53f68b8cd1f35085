"""The settings, each read from the environment variable FORECASTD_<NAME>."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.errors import CannotStart, LimitExceeded

MIN_KEY_LENGTH = 16


def _split_on_commas(text: object) -> object:
    if isinstance(text, str):
        return [item.strip() for item in text.split(",") if item.strip()]
    return text


CommaSeparated = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_on_commas)]


def _are_strong(keys: tuple[str, ...]) -> tuple[str, ...]:
    if not all(len(key) >= MIN_KEY_LENGTH and re.fullmatch(r"[!-~]+", key) for key in keys):
        raise ValueError(
            f"each key needs at least {MIN_KEY_LENGTH} ASCII characters and no space. "
            "Make one with `openssl rand -hex 24`"
        )
    return keys


def _are_origins(origins: tuple[str, ...]) -> tuple[str, ...]:
    for origin in origins:
        if not re.fullmatch(r"\*|https?://[^/\s*]+/?", origin):
            raise ValueError(f"expected an origin such as https://app.example.com, got {origin!r}")
    return tuple(origin.rstrip("/").lower() for origin in origins)


def _is_a_prefix(prefix: str) -> str:
    if not re.fullmatch(r"(/[A-Za-z0-9._~-]+)*/?", prefix):
        raise ValueError(f"expected a path such as /forecasting, got {prefix!r}")
    return prefix.rstrip("/")


Keys = Annotated[CommaSeparated, AfterValidator(_are_strong)]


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
    max_gaps: PositiveInt = 5_000_000
    max_horizon: PositiveInt = 10_000
    max_reply_numbers: PositiveInt = 20_000_000
    max_stored_numbers: PositiveInt = 250_000
    max_arma_lag: PositiveInt = 1_000
    max_grid_candidates: PositiveInt = 5_000
    max_series_seconds: PositiveFloat = 30
    max_call_seconds: PositiveFloat = 120
    pretrained_model: str = "amazon/chronos-2"  # No limit, but computations need it too.
    max_pull_rows: PositiveInt = 20_000_000
    max_transfer_seconds: PositiveFloat = 600

    def __hash__(self) -> int:
        """Limits are part of caches' keys. A process has few, so any one field tells enough."""
        return hash(self.max_points)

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
    # FORECASTD_SOURCES__SHOP is the entry "shop" of `sources`.
    model_config = SettingsConfigDict(env_nested_delimiter="__", env_nested_max_split=1)

    data_dir: Path = Path("data")
    database_url: str | None = Field(default=None, repr=False)
    threads: NonNegativeInt = Field(default_factory=_usable_cores)
    api_keys: Keys = Field(default=(), repr=False)
    read_keys: Keys = Field(default=(), repr=False)
    webhook_allow: CommaSeparated = ()
    sources: Annotated[dict[str, str], NoDecode] = Field(default={}, repr=False)
    destinations: Annotated[dict[str, str], NoDecode] = Field(default={}, repr=False)
    worker_timeout_seconds: PositiveFloat = 20
    cors_origins: Annotated[CommaSeparated, AfterValidator(_are_origins)] = ()
    path_prefix: Annotated[str, AfterValidator(_is_a_prefix)] = ""
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)
    ] = "info"
    max_running_calls: PositiveInt = Field(default_factory=lambda: max(8, 2 * _usable_cores()))
    max_waiting_calls: NonNegativeInt = 128
    max_open_requests: PositiveInt = 1_000
    max_open_body_bytes: PositiveInt = 400_000_000

    @model_validator(mode="after")
    def _access_is_unambiguous(self) -> Self:
        if set(self.api_keys) & set(self.read_keys):
            raise ValueError("A key is in both FORECASTD_API_KEYS and FORECASTD_READ_KEYS")
        if "*" in self.cors_origins and not self.has_keys:
            raise ValueError(
                "FORECASTD_CORS_ORIGINS=* would let every web page use this service. "
                "Name the origins, or set FORECASTD_API_KEYS"
            )
        return self

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.read_keys)

    @property
    def call_threads(self) -> int:
        """Threads for one-call requests, which a server answers even with no share in runs."""
        return self.threads or _usable_cores()


def read_settings() -> Settings:
    """The settings, or a sentence on what is wrong that repeats no key or password."""
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        variable = f"FORECASTD_{str(fault['loc'][0]).upper()}: " if fault["loc"] else ""
        raise CannotStart(f"{variable}{fault['msg'].removeprefix('Value error, ')}.") from None
