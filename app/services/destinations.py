"""Setting a model's destination."""

from sqlalchemy import Connection

from app.connectors.registry import Registry
from app.schemas.connections import DestinationRequest
from app.settings import Settings
from app.store.destinations import DESTINATIONS, DestinationRecord
from app.store.models import get_model


def put_destination(
    connection: Connection, name: str, request: DestinationRequest, settings: Settings
) -> tuple[DestinationRecord, bool]:
    """The destination, and whether the model had none."""
    model = get_model(connection, name, lock=True)
    Registry(settings).destination(request.connection)
    is_new = DESTINATIONS.find(connection, model.id) is None
    return DESTINATIONS.save(connection, model, **request.model_dump()), is_new
