"""Where models publish their forecasts."""

from dataclasses import dataclass

from app.schemas.connections import Keep
from app.store.attachments import Attachments
from app.store.tables import destinations


@dataclass(frozen=True, kw_only=True)
class DestinationRecord:
    model_id: int
    model: str
    connection: str
    table: str
    keep: Keep


DESTINATIONS = Attachments(destinations, DestinationRecord)
