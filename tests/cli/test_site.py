import pytest

from cli.site import load_site
from protocol.errors import InputError

CAMERA = '[[camera]]\nname = "north"\nzone = "door"\nsource = "clips/north"\ncapture = "always"\n'
CLEAN = f'timezone = "Europe/Berlin"\n[privacy]\nlearn = "everyone"\n{CAMERA}[[signals]]\nsource = "badges.csv"\n'
END = '"badges.csv"\n'


def load(folder, text, encoding="utf-8"):
    (folder / "site.toml").write_bytes(text.encode(encoding))
    return load_site(folder)


def test_a_file_from_a_windows_editor_gives_the_clean_result(tmp_path):
    typed = CLEAN.replace('"clips/north"', r"'clips\north'").replace("\n", "\r\n")
    assert load(tmp_path, typed, "utf-8-sig") == load(tmp_path, CLEAN)


def test_utf16_is_refused_with_the_fix(tmp_path):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load(tmp_path, CLEAN, "utf-16")


def test_every_path_may_use_the_home_folder_and_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/operator")
    site = load(tmp_path, 'models = "~/models"\n' + CLEAN.replace("clips", "$HOME"))
    assert (site.models, site.cameras[0].source) == ("/home/operator/models", "/home/operator/north")


def test_centrals_file_may_name_the_cameras_of_its_boxes(tmp_path):
    site = load(tmp_path, CLEAN.replace(CAMERA, '[[hop]]\nbetween = ["a", "b"]\nmin_travel_s = 5\n'))
    assert site.hops[0].between == ("a", "b")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"door"', "“door”", "line 6: not valid TOML. Replace the curly"),
        ('"door"', "door", "line 6: not valid TOML. Write key = value, with text in quotes"),
        ("clips/north", r"C:\Users\clips", "line 7: not valid TOML. Write a path with /"),
        ("clips/north", r"clips\north", r"'clips\north' has a backslash"),
        ('"clips/north"', r"'D:\clips'", r"D:\clips is a Windows path"),
        ("clips/north", "", "in [[camera]] number 1: a path is empty"),
        ("[[camera]]", "[camera]", "`camera` must be a table headed [[camera]]"),
        ("[[camera]]", "[camera]\n[camera]", "line 5: not valid TOML. This table is given twice"),
        ("timezone", 'zone = ["door"]\ntimezone', "`zone` must be a table headed [[zone]]"),
        ("[privacy]", "[[privacy]]", "`privacy` must be a table headed [privacy]"),
        ("[[camera]]", "[[cameras]]", "no setting `cameras`. Write `camera`"),
        ("capture", "captrue", "in [[camera]] number 1: there is no setting `captrue`. Write `capture`"),
        ('capture = "always"', "", 'number 1: `capture` is missing. Add it as "always" or "on-signal"'),
        ('"everyone"', '"all"', 'in [privacy]: `learn` must be "everyone" or "listed"'),
        ('[privacy]\nlearn = "everyone"', "", "the table [privacy] is missing. Add it, with `learn`"),
        ('timezone = "Europe/Berlin"', "", '`timezone` is missing. Add it as a name in quotes, such as "Europe'),
        ("Europe/Berlin", "Berlin", "`timezone`: 'Berlin' is not a time zone"),
        ("timezone", 'box = "lobby 1"\ntimezone', "`box` must be up to 64 letters"),
        ('"always"', '"always"\nfps = "25"', "`fps` must be a number with no quotes, at least 1, at most 1,000"),
        ('"always"', '"always"\nmask = [[0, 0], [1, 0], [1, 1]]', "`mask` must be a list in square brackets"),
        (END, END + 'roster = "roster.csv"', "`roster` does not belong in this table. Move it to the top"),
        (END, END + 'columns = { card = "No" }', "in [[signals]] number 1: `columns` must be"),
        (END, '"sql://"\nurl_file = "u"\nquery = "SELECT * FROM e WHERE n > :after"', "ORDER BY event_id"),
        (END, '"api://"\n', "in [[signals]] number 1: `name` is missing"),
        (END, END + "baud = 9600", "there is no setting `baud`"),
        (END, END + CAMERA, "2 [[camera]] tables are named 'north'"),
        (END, END + '[[zone]]\nname = "door"\n' * 2, "2 [[zone]] tables are named 'door'"),
        (END, END + '[[zone]]\nname = "Door"', "[[zone]] number 1 names 'Door', which is no camera's `zone`"),
        (END, END + '[[hop]]\nbetween = ["north", "s"]\nmin_travel_s = 5', "names 's', which is no camera's `name`"),
    ],
)
def test_a_mistake_gets_its_place_and_its_fix(tmp_path, old, new, message):
    with pytest.raises(InputError) as refusal:
        load(tmp_path, CLEAN.replace(old, new))
    assert str(refusal.value).startswith(str(tmp_path / "site.toml")) and message in str(refusal.value)


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"source = '{start}viewer:Zq9@x#7%Kv@127.0.0.1:8554/stream1'"
            for start in ("rtsp:/", "rtsp//", "rtsp:", "RTSP;//", "rtsp:\\\\", "rtsp ://", "://", "rstp:/", "")
        ),
        r'source = "rtsp:/viewer:Zq9\t@127.0.0.1"',
        "source = '127.0.0.1/video.cgi?user=viewer&pwd=Zq9'",
        "source = 'clips'\npassword_file = 'rtsp://viewer:Zq9@127.0.0.1'",
    ],
)
def test_a_mistyped_url_is_refused_without_its_password(tmp_path, line):
    with pytest.raises(InputError, match="looks like a URL") as refusal:
        load(tmp_path, CLEAN.replace('source = "clips/north"', line))
    assert "Zq9" not in str(refusal.value)


@pytest.mark.parametrize("source", ["mqtt:/a:Zq9@host", "mqtt://a:Zq9@host", "postgresql://a:Zq9@host/access"])
def test_a_url_in_place_of_a_signal_source_is_not_repeated(tmp_path, source):
    with pytest.raises(InputError, match=r"\[\[signals\]\] number 1") as refusal:
        load(tmp_path, CLEAN.replace("badges.csv", source) + 'topic = "t"\nzone = "z"\n' * source.startswith("mqtt://"))
    assert "Zq9" not in str(refusal.value)


def test_a_folder_that_only_looks_like_a_url_is_a_folder(tmp_path):
    (tmp_path / "cam:1@north").mkdir()
    assert load(tmp_path, CLEAN.replace("clips/north", "cam:1@north")).cameras[0].source == f"{tmp_path}/cam:1@north"
