import pytest

from cosaving.errors import UsageError
from cosaving.settings import load_settings


def test_a_project_can_lower_a_limit_and_not_raise_one(home, tmp_path):
    (home / "config.toml").write_text("max_tokens = 5000")
    (tmp_path / ".cosaving.toml").write_text('max_tokens = 9000\nmax_seconds = 30\nmax_cost = 50\ntest = "make check"')
    settings = load_settings(home, tmp_path)
    assert (settings.max_tokens, settings.max_seconds, settings.max_cost, settings.test) == (5000, 30, 1, "make check")
    assert load_settings(home, tmp_path, max_seconds=60).max_seconds == 60


@pytest.mark.parametrize("line", ['base_url = "http://127.0.0.1:1"', 'price = "0,0"', "daily_cost = 99"])
def test_a_project_cannot_choose_the_endpoint_or_the_price(home, tmp_path, line):
    (tmp_path / ".cosaving.toml").write_text(line)
    with pytest.raises(UsageError, match="cannot be set here"):
        load_settings(home, tmp_path)


def test_a_file_saved_on_windows_reads_the_same(home):
    (home / "config.toml").write_bytes(b'\xef\xbb\xbfmax-tokens = 5000\r\nprice = "$2, $8"\r\n')
    assert (load_settings(home).max_tokens, load_settings(home).price.output) == (5000, 8)


@pytest.mark.parametrize(
    "line", ["max_tokens = 0", "max_cost = nan", "max_seconds = inf", "max_tokens = ", "daily_tokens = true"]
)
def test_a_bad_value_names_its_file(home, line):
    (home / "config.toml").write_text(line)
    with pytest.raises(UsageError, match=r"config\.toml"):
        load_settings(home)


def test_one_model_s_price_is_not_taken_for_another(home, monkeypatch):
    (home / "config.toml").write_text('model = "local"\nprice = "0,0"')
    assert load_settings(home, model="gpt-4o").price is None
    monkeypatch.setenv("COSAVING_MODEL", "gpt-4o")
    assert load_settings(home).price is None
