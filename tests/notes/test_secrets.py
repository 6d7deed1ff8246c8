import pytest
from benchmark.secret_rates import rates

from memsyncd.notes import secrets

# Put together here, so that no scanner takes this file for a leak.
NOISE = "q7Rk2Zp9Lm4Xv8Bn3Ty6Wc1Hd5Fg0JsAeUi"


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("key: {}", "sk-ant-" + "api03-" + NOISE),
        ("OPENAI={}", "sk-" + "proj-" + NOISE),
        ("use `{}`.", "sk-" + NOISE + NOISE[:13]),
        ("- {}", "ghp" + "_" + NOISE + "x"),
        ("- {}", "github" + "_pat_" + NOISE),
        ("id {} here", "AKIA" + NOISE[:16].upper()),
        ("aws_secret_access_key = {}", NOISE + "/9+Ab"),
        ("{}", "xox" + "b-1234567890-" + NOISE),
        (
            "{}",
            "-----BEGIN OPENSSH " + f"PRIVATE KEY-----\n{NOISE}\n{NOISE}\n-----END OPENSSH PRIVATE KEY-----",
        ),
        ("postgres://app:{}@db.example.com/x", "s3cr3tpw"),
        ("The staging password is {}.", "hunter2"),
        ("the password for the admin account is {} until May", "Tr0ub4dor&3"),
        ("Wifi password: {}", "swordfish"),
        ('{{"content": "DB_PASSWORD=\\"{}\\""}}', "correct-horse-battery"),
        ("the password is {}", "$uperS3cret!"),
        ("postgres://bob:{}@db/x", "$ecr3tPw"),
        ("The password is `{}`", "Pa55(word)x"),
        ("The password is {}", "SUMMER_2024"),
        ('The password is "{}".', "correct horse battery"),
        ("The password is\n  {}", "Tr0ub4dor&3"),
        ("DB_PASS={}", "Tr0ub4dor3x"),
        ("user admin, password {}", "hunter2!x"),
        ("| password | {} |", "Tr0ub4dor&3"),
        ("password is {}", 'P4ssw0rd"xK29zq'),
        ("{}\n\n# Team\n\nAlice owns billing.", "-----BEGIN RSA " + f"PRIVATE KEY-----\n{NOISE}"),
        ("Authorization: Bearer {}", NOISE),
    ],
)
def test_the_usual_kinds_are_caught(template, value):
    content = "# Notes\r\n" + template.format(value) + "\n"
    line = 2 + template.partition("{}")[0].count("\n")
    assert [(secret.value.decode(), secret.line) for secret in secrets.find(content.encode())] == [
        (value, line)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "The password is stored in the vault.",
        "A password is required.",
        "postgres://postgres:postgres@localhost/db",
        "password: String!",
        "password: req.body.password",
        "Password: bcrypt",
        "password: 8-64 chars",
        "Reset password: POST /api/reset",
        "The password was forgotten.",
        "The password is base64-encoded",
        "pwd: C:/work/shop",
        "Hotkey: Ctrl+Shift+Alt+F12",
        "The staging password is in 1Password",
        "password: $DB_PASSWORD",
        "PASSWORD=<your password>",
        "password = os.environ['X']",
        "postgres://user:password@localhost/db and https://example.com:8080/a@b",
        "export ANTHROPIC_API_KEY=sk-ant-...",
        "ghp_" + "x" * 36,
        "The task-management-and-planning-framework-v2 key is documentation",
        "Never commit a -----BEGIN RSA PRIVATE KEY----- block",
        "token: src/auth/token_store_v2_helpers.py",
    ],
)
def test_talk_of_secrets_is_not_one(text):
    assert secrets.find(f"{text}\n".encode()) == []


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("- Password for the NAS: {}", "Hx7-plum-Rake43"),
        ("- {} is what the router wants as its password", "Gr4nite&Fog"),
        ("- Das Kennwort für den Drucker wurde gestern auf {} gesetzt.", "Tinte!Blau77"),
        ("- Пароль для сервера — {}", "Berez4!Les"),
        ("- 本番DBのパスワードは{}です", "Yuki#Daruma91"),
        ("- The password of the shared account, since Monday,\n  is {}.", "Otter_Dam$58"),
        ("- Gate code for the allotment: {}", "58214"),
        ("- Set API_BEARER_TOKEN={} first", NOISE),
        ("- https://example.com/feed?api_key={}&limit=5", NOISE),
    ],
)
def test_a_secret_is_known_by_the_shape_of_its_sentence(template, value):
    assert [secret.value.decode() for secret in secrets.find(f"{template.format(value)}\n".encode())] == [
        value
    ]


def test_the_rules_hold_on_the_notes_that_they_were_tuned_on():
    caught, exact, flagged = rates("tuning")
    assert (min(caught, exact) >= 157, flagged) == (True, 0)
