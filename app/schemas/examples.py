"""The series that the examples in Swagger UI share."""

from typing import Any

DEMO_SERIES: dict[str, Any] = {
    "id": "sku-1",
    "start": "2021-01-01",
    "frequency": "MS",
    "values": [
        *(102, 98, 113, 121, 130, 144, 151, 147, 133, 120, 112, 126),
        *(113, 111, 124, 135, 141, 158, 166, 159, 147, 131, 125, 140),
        *(127, 122, 139, 146, 157, 171, 182, 175, 159, 146, 137, 155),
    ],
}

DEMO_CSV = "month,sku-1\n" + "".join(
    f"{2021 + month // 12}-{month % 12 + 1:02}-01,{value}\n"
    for month, value in enumerate(DEMO_SERIES["values"])
)
