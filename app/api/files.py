"""Forecasts and datasets from files."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1")
