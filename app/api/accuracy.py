"""How good the issued forecasts turned out to be."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1")
