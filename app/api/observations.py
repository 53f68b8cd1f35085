"""Adding to a dataset."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.api.bodies import DatasetRoute
from app.api.context import Name, Service
from app.schemas.observations import AppendOptions, ObservationsReply, ObservationsRequest
from app.schemas.series import check_total_size
from app.services import observations
from app.services.datasets import blaming

router = APIRouter(prefix="/v1", tags=["Datasets"], route_class=DatasetRoute)


@router.post("/datasets/{name}/observations")
def add_observations(
    name: Name,
    body: ObservationsRequest,
    options: Annotated[AppendOptions, Query()],
    service: Service,
) -> ObservationsReply:
    """Add or correct points by timestamp, and add new series: all of them or none."""
    check_total_size(body.series, service.settings, has_own_timelines=False)
    points = []
    for position, item in enumerate(body.series):
        with blaming(item.id, position):
            points.append(item.to_observations(service.settings))
    with service.database.write() as connection:
        return observations.add_observations(connection, name, points, service.settings, options)
