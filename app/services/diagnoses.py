"""Diagnoses in one call."""

from collections.abc import Sequence
from functools import partial

from app.forecasting.budget import Budget
from app.forecasting.exploration.identification import Diagnosis, diagnose
from app.forecasting.pipeline.batch import guarded
from app.forecasting.results import Result
from app.forecasting.series.series import Series
from app.schemas.diagnoses import DiagnoseRequest
from app.services.calls import for_each_series

COLUMNS = 7  # Times, values, three components and two rolling measures.


def diagnose_all(request: DiagnoseRequest, budget: Budget) -> list[Diagnosis | Result]:
    def check_size(numbers: int) -> None:
        budget.limits.enforce("max_reply_numbers", numbers, "The count of numbers in the reply")

    check_size(COLUMNS * sum(len(series.values) for series in request.series))
    numbers = 0

    def work(series: Series) -> Diagnosis:
        nonlocal numbers
        budget.check()
        # Gaps between timestamps, and further seasons, show only once a series has been read.
        view = request.view(series)
        numbers += (COLUMNS + len(view.seasons) * (len(view.seasons) > 1)) * len(view.values)
        check_size(numbers)
        return diagnose(
            view,
            budget.for_one_series(),
            lags=request.lags,
            regression=request.regression,
            method=request.decomposition,
            window=request.rolling_window,
        )

    def work_on_all(batch: Sequence[Series]) -> list[Diagnosis | Result]:
        return [guarded(series.id, partial(work, series)) for series in batch]

    return for_each_series(work_on_all, request.series, budget.limits)
