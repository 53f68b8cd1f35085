"""Refreshing on a schedule."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1")
