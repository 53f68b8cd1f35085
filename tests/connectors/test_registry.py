import pytest

from app.connectors.registry import Registry
from app.errors import CannotStart, InvalidInput
from app.settings import Settings, read_settings


def test_each_variable_names_a_connection_whose_kind_follows_from_its_address(monkeypatch):
    for variable, url in {
        "SOURCES__SHOP_DB": "postgres://me:hunter2@127.0.0.1/shop",
        "SOURCES__FILES": "https://me:hunter2@127.0.0.1/exports",
        "SOURCES__METRICS": "prometheus+http://127.0.0.1:9090",
        "DESTINATIONS__REPORTS": "sqlite:///reports.db",
    }.items():
        monkeypatch.setenv(f"FORECASTD_{variable}", url)
    registry = Registry(settings := read_settings())
    kinds = {name: source.kind for name, source in registry.sources.items()}
    assert kinds == {"files": "http", "metrics": "prometheus", "shop_db": "sql"}
    assert registry.destination("reports").kind == "sql"
    assert "hunter2" not in repr((settings, registry.sources))
    with pytest.raises(InvalidInput, match="has named 'reports'"):
        registry.destination("shop_db")


@pytest.mark.parametrize(
    "settings",
    [
        {"sources": {"a": "hunter2"}},
        {"sources": {"a": "ftp://me:hunter2@127.0.0.1"}},
        {"sources": {"a": "http://me:hunter2/x@127.0.0.1"}},
        {"sources": {"a": "sqlite://"}},
        {"sources": {"a": "oracle://me:hunter2@127.0.0.1"}},
        {"destinations": {"a": "https://me:hunter2@127.0.0.1"}},
    ],
)
def test_a_wrong_address_stops_the_start_and_is_not_repeated(settings):
    with pytest.raises(CannotStart, match="S__A ") as refusal:
        Registry(Settings(**settings))
    assert "hunter2" not in refusal.value.message
