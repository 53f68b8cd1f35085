"""Backtests, in one call and stored."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1")
