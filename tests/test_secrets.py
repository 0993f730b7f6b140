import pytest

from cosaving.secrets import MASK, Redactor, is_secret_file, secret_values

KEY_LINES = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" * 2, "made/Up+Key0" * 5, "tail9Q=="]


@pytest.mark.parametrize(
    "path",
    [".env", "app/.env.staging", "prod.env", ".ENV", "tls/server.key", "id_ed25519", ".aws/config", ".npmrc",
     "secrets/db_password", "config/secrets.prod.yaml", "service-account-1.json", "app\\.env"],
)  # fmt: skip
def test_secret_files(path):
    assert is_secret_file(path)


@pytest.mark.parametrize(
    "path", [".env.example", ".env.local.sample", "secrets.py", "secrets/store.py", "keys.py", "environment.yml"]
)
def test_ordinary_files(path):
    assert not is_secret_file(path)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("MARKER=zebra-crossing-marker", "zebra-crossing-marker"),
        ("export API_KEY='two words here'", "two words here"),
        ("DB_PASSWORD=sunshine  # rotate soon\r\n", "sunshine"),
        ("DATABASE_URL=postgres://app:tiger-lily@db/app", "tiger-lily"),
        ('{"client_secret": "quiet-heron", "type": "web"}', "quiet-heron"),
        ('CERT="first-line-here\nsecond-line-here"', "second-line-here"),
        ("machine example.org login me password open-sesame", "open-sesame"),
        ("//registry.example.org/:_authToken=plum-tree-token", "plum-tree-token"),
        ("just-the-key-itself\n", "just-the-key-itself"),
        ("# OLD_KEY=retired-but-valid", "retired-but-valid"),
        ('{"port":5432,"password":"quiet-heron"}', "quiet-heron"),
        ("PASSWORD_DB=sunshine", "sunshine"),
        ("HOOK_URL=https://example.org/hooks/9f8e7d6c5b4a39281706", "9f8e7d6c5b4a39281706"),
        ("PIN_PASSWORD=4711", "PIN_PASSWORD=4711"),
    ],
)
def test_values_are_masked(text, value):
    assert Redactor(secret_values(text))(f"saw {value}.") == f"saw {MASK}."


def test_ordinary_settings_are_not_masked():
    settings = (
        "DEBUG=true\nHOST=localhost\nPORT=8080\nNODE_ENV=production\nAPP_NAME=my_project\nMAX_TOKENS=100000\n"
        "DJANGO_SETTINGS_MODULE=site.settings\nAPI=http://localhost:8000\nDB_PASSWORD=postgres\nUSE_TOKEN=false\n"
    )
    settings += "OAUTH2_CLIENT_SECRET=\n"
    assert Redactor(secret_values(settings))(settings) == settings


def test_a_template_gives_only_real_looking_values():
    text = "API_KEY=your-key-here\nGREETING=hello-there\nAPP_SECRET=9f8e7d6c5b4a39281706"
    assert list(secret_values(text, template=True)) == ["9f8e7d6c5b4a39281706"]


def test_this_process_s_secrets_are_masked(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-of-ours")
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "/var/cache/tokens")
    assert Redactor()("made-up-key-of-ours in /var/cache/tokens") == f"{MASK} in /var/cache/tokens"


@pytest.mark.parametrize("key", ["AKIA" + "A1" * 8, "ghp_" + "a1" * 18, "sk-proj-" + "Ab1" * 12, "xoxb-" + "12" * 8])
def test_key_shapes_in_source(key):
    assert Redactor()(f'connect("{key}")') == f'connect("{MASK}")'


def test_an_opaque_value_assigned_to_a_secret_name():
    assert Redactor()('API_KEY = "9f8e7d6c5b4a39281706"') == f'API_KEY = "{MASK}"'


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\\n", '\\n" +\n    "'])
def test_a_private_key_is_masked_and_lines_keep_their_numbers(line_end):
    marks = [f"-----{mark} RSA PRIVATE KEY-----" for mark in ("BEGIN", "END")]
    masked = Redactor()(line_end.join([marks[0], *KEY_LINES, marks[1]]))
    assert masked == line_end.join([marks[0], MASK, MASK, MASK, marks[1]])


def test_ordinary_code_is_untouched():
    code = (
        'START = "-----BEGIN PRIVATE KEY-----"\nbody = strip_markers(text)\nEND = "-----END PRIVATE KEY-----"\n'
        'name = "task-runner-with-a-long-name-2"\nkey = "content_security_policy"\nurl = "ftp://user:password@host"'
    )
    assert Redactor()(code) == code


def test_overlapping_secrets_leave_no_remainder():
    assert Redactor(["abcdef-123", "123-uvwxyz"])("abcdef-123-uvwxyz") == MASK


@pytest.mark.parametrize(
    "unit", ["a", "sk-", "eyJ", "key='", "://a:", "-----BEGIN PRIVATE KEY-----", 'a="', " ", "a=", "a1_", "\n"]
)
def test_repetitive_text_is_no_trap(unit):
    """A quadratic pattern would outlast the test's time limit."""
    text = unit * (400_000 // len(unit))
    assert Redactor(secret_values(text))("plain") == "plain"
    assert Redactor()(text).count("\n") == text.count("\n")
