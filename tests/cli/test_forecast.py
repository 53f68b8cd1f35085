import io
import json
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from app.cli import commands
from app.errors import ForecastdError
from tests.servers import ROOT

AIRLINE, STORES = (
    str(ROOT / "examples" / f"{n}.csv") for n in ("airline-passengers", "store-sales")
)


def forecast(*arguments, **options):
    arguments = ["forecast", *map(str, arguments), "--horizon", "2"]
    return CliRunner().invoke(commands, arguments, catch_exceptions=False, **options)


def test_the_table_is_printed_and_the_reading_is_told_apart_from_it():
    done = forecast(AIRLINE, "--model", "naive", "--levels", "80")
    assert [line.split() for line in done.stdout.strip().splitlines()] == [
        ["passengers:", "Naive"],
        ["timestamp", "point", "mean", "lower_80", "upper_80"],
        ["1961-01-01", "432.00", "432.00", "388.80", "475.20"],
        ["1961-02-01", "432.00", "432.00", "370.90", "493.10"],
    ]
    assert done.stderr == "Read 1 series from 1949-01-01 to 1960-12-01, frequency MS.\n"


def test_output_and_plot_are_written(tmp_path):
    table, picture = tmp_path / "a.parquet", tmp_path / "a.svg"
    forecast(STORES, "--id", "airport", "--output", table, "--plot", picture)
    assert pd.read_parquet(table).id.tolist() == ["airport"] * 2
    assert b"<svg" in picture.read_bytes()
    forecast(STORES, "--model", '{"type": "drift"}', "--output", tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_text())["reading"]["layout"] == "long"


def test_it_works_in_a_pipe_with_reading_options():
    options = ["--date-format", "%d/%m/%Y", "--model", "naive", "--output", "-"]
    done = forecast("-", *options, input="date,v\n01/01/2020,1\n01/02/2020,2\n")
    assert done.stdout.splitlines()[1].startswith('"v","2020-03-01",1,2,')


def test_it_reports_sums_and_groups(tmp_path):
    groups = ["--model", "naive", "--groups", '{"all": []}', "--cumulative", "--quantiles", "0.9"]
    stores, company = (
        pd.read_csv(io.StringIO(forecast(STORES, *groups, *more, "--output", "-").stdout))
        for more in ([], ["--group", "all", "--plot", tmp_path / "all.svg"])
    )
    assert company["mean"].tolist() == pytest.approx(stores.groupby("step")["mean"].sum().tolist())
    assert (company["q0.9"] > company["mean"]).all()
    assert b"<svg" in (tmp_path / "all.svg").read_bytes()
    printed = forecast(AIRLINE, "--model", "naive", "--levels", "", "--aggregate", "QS").stdout
    assert printed.split()[-5:] == ["1961-01-01", "864.00", "864.00", "0.00", "no"]
    with pytest.raises(ForecastdError, match="cannot hold `paths`"):
        forecast(AIRLINE, "--paths", "3")


def test_a_refusal_names_the_flag():
    with pytest.raises(ForecastdError, match="--date-format"):
        forecast("-", input="date,v\n01/01/2020,1\n01/02/2020,2\n")
    with pytest.raises(ForecastdError, match=r"\.parquet"):
        forecast(AIRLINE, "--output", "forecast.doc")


def test_the_input_is_never_overwritten(tmp_path):
    (file := tmp_path / "a.csv").write_text("1\n2\n3\n")
    assert forecast(file, "--output", file).exit_code == 2
    assert file.read_text() == "1\n2\n3\n"


def test_an_id_cannot_steer_the_terminal():
    done = forecast(
        "-", "--model", "naive", input='[{"\\u001b[2J": 1}, {"\\u001b[2J": 2}]', color=True
    )
    assert done.stdout.startswith("\\x1b[2J: Naive")


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "app", "forecast", "--help"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "--horizon" in done.stdout
    assert "numpy" not in done.stderr
