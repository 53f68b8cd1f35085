"""Telling the caller when a run ends."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1")
