"""The connections that the operator has named, and each model's destination."""

from fastapi import APIRouter, Response

from app.api.bodies import JsonRoute
from app.api.context import Name, Service
from app.connectors.registry import Registry
from app.schemas.connections import Connections, Destination, DestinationRequest
from app.services import destinations
from app.store.destinations import DESTINATIONS
from app.store.models import get_model

router = APIRouter(prefix="/v1", tags=["Connections"], route_class=JsonRoute)


@router.get("/connections")
def list_connections(service: Service) -> Connections:
    """List the names and kinds of the sources and destinations."""
    return Registry(service.settings).describe()


@router.put("/models/{name}/destination", status_code=201, responses={200: {"model": Destination}})
def put_destination(
    name: Name, body: DestinationRequest, response: Response, service: Service
) -> Destination:
    """Write the forecasts of each later run to a table."""
    with service.database.write() as connection:
        saved, is_new = destinations.put_destination(connection, name, body, service.settings)
    response.status_code = 201 if is_new else 200
    return Destination.model_validate(saved, from_attributes=True)


@router.get("/models/{name}/destination")
def get_destination(name: Name, service: Service) -> Destination:
    """Read where a model's forecasts are written."""
    with service.database.read() as connection:
        saved = DESTINATIONS.get(connection, get_model(connection, name))
    return Destination.model_validate(saved, from_attributes=True)


@router.delete("/models/{name}/destination", status_code=204)
def delete_destination(name: Name, service: Service) -> None:
    """Stop writing a model's forecasts. The table keeps its rows."""
    with service.database.write() as connection:
        DESTINATIONS.remove(connection, get_model(connection, name, lock=True))
