"""Adding to a dataset."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1")
