"""A plant's log gives each row its day of casting, however the dates were typed."""

import numpy as np
import pandas as pd
import pytest

from answering import command
from concrete_bench import load_dataset
from reading import CASES, frame_reading, reading

DAYS = pd.Series(pd.date_range("2024-02-26", periods=12, freq="3D").repeat(2))
EARLY_IN_THE_MONTH = pd.Series(pd.date_range("2024-03-01", periods=12).repeat(2))


def log(dates, header="Date cast"):
    cement = np.tile([300, 350, 400], 4).repeat(2)
    age = np.tile([7, 28], 12)
    strength = (cement / 10 * age / (4 + 0.85 * age) + np.arange(24) % 5 / 4).round(1)
    return pd.DataFrame(
        {header: dates, "Cement (kg/m3)": cement, "Water (kg/m3)": 250 - cement // 5}
        | {"Age (days)": age, "Compressive strength (MPa)": strength}
    )


def days_of(found):
    return pd.Series(found.data.date).astype(DAYS.dtype).tolist()


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d 14:30", "%m/%d/%y", "%d.%m.%Y", "%Y%m%d", "%d-%b-%y", "%B %dth, %Y", "%a %d/%m/%Y"],
)
def test_dates_are_read_as_they_are_typed(tmp_path, form):
    found = frame_reading(tmp_path, log(DAYS.dt.strftime(form)))
    assert (found.asked, days_of(found)) == ({}, DAYS.tolist())
    assert list(found.data.X) == ["cement", "water", "age"]


def test_a_workbooks_dates_and_their_bare_serial_numbers_are_read(tmp_path):
    log(DAYS).to_excel(tmp_path / "log.xlsx", index=False)
    assert days_of(reading(tmp_path / "log.xlsx")) == DAYS.tolist()
    serials = 45348.6 + np.arange(0, 36, 3).repeat(2)  # Excel's 45292 is 1 January 2024.
    assert days_of(frame_reading(tmp_path, log(serials))) == DAYS.tolist()


def test_an_order_that_the_dates_do_not_show_is_asked(tmp_path):
    table = log(EARLY_IN_THE_MONTH.dt.strftime("%m/%d/%Y"))
    assert frame_reading(tmp_path, table).asked == {"dates": "month-first"}
    answered = frame_reading(tmp_path, table, dates="day-first")
    assert (answered.asked, days_of(answered)[2]) == ({}, pd.Timestamp("2024-02-03"))
    table.loc[:1, "Date cast"] = "13/02/2024", "02/13/2024"
    assert "both orders" in frame_reading(tmp_path, table).proposal.questions[0].reason


@pytest.mark.parametrize("header", ["Date", "Cast", "Poured on", "Herstelldatum"])
def test_other_headers_name_the_day_of_casting(tmp_path, header):
    assert days_of(frame_reading(tmp_path, log(DAYS, header))) == DAYS.tolist()


@pytest.mark.parametrize("header", ["Date", "Tested", "Test date", "Cement delivery date"])
def test_a_later_day_is_not_taken_for_that_of_casting(tmp_path, header):
    tested = DAYS + pd.to_timedelta(np.tile([7, 28], 12), "D")
    assert frame_reading(tmp_path, log(tested, header)).data.date is None


def test_a_short_year_in_front_is_not_taken_for_a_day(tmp_path):
    assert frame_reading(tmp_path, log(DAYS.dt.strftime("%y-%m-%d"))).data.date is None


def test_the_dates_that_give_the_age_give_the_day_too():
    data = reading(CASES / "dates_and_load.csv").data
    assert data.X["age"][:3].tolist() == [7, 28, 90]
    assert data.date[:3].astype(str).tolist() == ["2024-03-05"] * 3


def test_gaps_and_slips_are_named_and_cost_no_row(tmp_path):
    table = log(DAYS.dt.strftime("%d/%m/%Y"))
    table.loc[[3, 6, 9], "Date cast"] = None, "see diary", "31/02/2024"
    found = frame_reading(tmp_path, table)
    assert (found.asked, len(found.data)) == ({}, 24)
    assert np.flatnonzero(np.isnat(found.data.date)).tolist() == [3, 6, 9]
    assert "by_date leaves their rows out (lines 5, 8, 11)" in found.check


def test_dates_that_a_spreadsheet_may_have_turned_round_are_pointed_out(tmp_path):
    typed = DAYS.dt.strftime("%d/%m/%Y")
    assert "swapped" not in frame_reading(tmp_path, log(typed)).check
    turned = typed.mask(DAYS.dt.day <= 12, DAYS.dt.strftime("%Y-%d-%m"))
    assert "swapped their days and months" in frame_reading(tmp_path, log(turned)).check


def test_a_date_that_is_written_once_for_its_rows_is_asked_about(tmp_path):
    table = log(DAYS.mask(DAYS.duplicated()))
    found = frame_reading(tmp_path, table)
    assert (found.asked, days_of(found)) == ({"Date cast": "above"}, DAYS.tolist())
    gaps = frame_reading(tmp_path, table, blanks={"Date cast": "missing"})
    assert np.isnat(gaps.data.date).sum() == 12


def test_an_earlier_card_keeps_its_rows_until_it_is_given_the_dates(here):
    table = log(DAYS.dt.strftime("%d/%m/%Y"))
    table.drop(columns="Date cast").to_csv("log.csv", index=False)
    command("import", "log.csv")
    before = load_dataset("log").digest
    table.to_csv("log.csv", index=False)
    assert load_dataset("log").digest == before
    command("import", "log.csv", "--update", "--ignore", "Date cast")
    command("import", "log.csv", "--update")
    assert load_dataset("log").digest == before
    printed = command("import", "log.csv", "--update", "--column", "Date cast=date")
    assert "2024-03-30" in printed
    command("import", "log.csv", "--update")
    assert load_dataset("log").date.tolist() == DAYS.dt.date.tolist()
