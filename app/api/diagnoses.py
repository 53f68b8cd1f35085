"""Looking at a series before choosing a model."""

from fastapi import APIRouter, Request, Response

from app.api.bodies import JsonRoute
from app.api.computing import compute
from app.api.replies import json_reply
from app.forecasting.budget import Budget
from app.schemas.diagnoses import DiagnoseReply, DiagnoseRequest
from app.services.diagnoses import diagnose_all

router = APIRouter(prefix="/v1", route_class=JsonRoute)


@router.post("/diagnose", response_model=DiagnoseReply, tags=["One call"])
async def diagnose(body: DiagnoseRequest, request: Request) -> Response:
    """Test each series for stationarity, autocorrelation and seasons, and store nothing."""

    def work(budget: Budget) -> Response:
        return json_reply({"results": diagnose_all(body, budget)})

    return await compute(request, work)
