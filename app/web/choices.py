"""What the console's forms offer, written as a JavaScript module."""

import json
from functools import cache

from pydantic_core import to_jsonable_python

from app.forecasting.models import FAMILIES
from app.forecasting.models.spec import Spec


def _model_type(family: type[Spec]) -> dict[str, object]:
    defaults = {
        name: field.get_default(call_default_factory=True)
        for name, field in family.model_fields.items()
        if not field.is_required()
    }
    return {"label": family.label, "defaults": to_jsonable_python(defaults)}


def _regions() -> dict[str, dict[str, str]]:
    """For each country that has holidays, its regions' names by their codes."""
    import holidays

    regions = {}
    for country, codes in holidays.list_supported_countries(include_aliases=False).items():
        aliases = getattr(holidays, country).subdivisions_aliases
        # A region's first alias is its name.
        names = {code: name for name, code in reversed(aliases.items())}
        regions[country] = {code: names.get(code, code) for code in codes}
    return regions


@cache
def choices_module() -> str:
    types = {name: _model_type(family) for name, family in FAMILIES.items()}
    exports = {"MODEL_TYPES": types, "REGIONS": _regions()}
    return "".join(f"export const {name} = {json.dumps(v)};\n" for name, v in exports.items())
