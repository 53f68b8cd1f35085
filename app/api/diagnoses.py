"""Looking at a series before choosing a model."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1")
