import pytest

import cmsdk
from cmsdk.plant.assembly import Plant
from cmsdk_drivers import SimulatedRig

FOLDER = 'sensor = { kind = "folder", path = "recordings" }'
POINT = f'[[point]]\nname = "pump/de"\n{FOLDER}\n'
MQTT = POINT + '[[sink]]\nkind = "mqtt"\nhost = "127.0.0.1"\nusername = "u"\n'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "point: Field required"),
        ("= 1", "not valid TOML.*line 2"),
        ('timezone = "Mars/Base"\n' + POINT, "timezone: .*Europe/Berlin"),
        ("histroy = 1\n" + POINT, "histroy: no such key; .*history"),
        ('report = "plant.db"\n' + POINT, "report: must name an .html"),
        ("keep_recent = 2\n" + POINT, "keep_recent: must be at least 5"),
        ("[alarms]\nraise_after = 0\n" + POINT, "alarms.raise_after: "),
        (POINT.replace("[[point]]", "[point]"), r"point: .*\[\[point\]\]"),
        (POINT * 2, "point.name: 2 points are named 'pump/de'"),
        (POINT.replace("pump/de", "pump/"), r"point\[0\].name"),
        (POINT + "interval = 15", r"point\[0\].interval \(pump/de\): .*15min"),
        (POINT + 'interval = "0s"', r"point\[0\].interval"),
        (POINT + "rpm = -5", r"point\[0\] \(pump/de\): rpm: "),
        (POINT + "rmp = 5", "rmp: .*rpm"),
        (POINT + 'bearing = "99999x"', "bearing: "),
        (POINT + 'ignore = ["soon"]', "ignore: "),
        (POINT + 'machine_class = "big"', "machine_class: "),
        (POINT + "channel = 1.5", "channel"),
        (POINT + 'preset = "magic"', "preset: .*physics"),
        (POINT + 'preset = "efb"', "preset: it needs training"),
        (POINT + 'model = "absent.cmsdk"', "model: .*absent.cmsdk"),
        (POINT + "groups = { a = [0], b = [1] }", "groups: a point is one bearing"),
        (POINT.replace("folder", "floder"), r"point\[0\].sensor \(pump/de\): kind: .*folder"),
        (POINT.replace("path", "pth"), "sensor.*'pth'.*takes path"),
        (POINT.replace(" }", ', fs = "fast" }'), "sensor.*fs: "),
        (POINT.replace(" }", ", fs = true }"), "sensor.*fs: "),
        (POINT.replace(" }", ", fs = -1 }"), "sensor.*fs must be"),
        (MQTT + 'password = "hunter2"', r"sink\[0\]: password is a secret"),
        (MQTT + 'password = "${NOT_SET_HERE}"', "password needs .* NOT_SET_HERE"),
        (MQTT + 'topic = "plant/#"', "topic must be"),
        (MQTT + 'ca_file = "absent.pem"', "ca_file"),
        (POINT + '[[sink]]\nkind = "webhook"\nurl = "alarms.txt"', "url must begin"),
    ],
)
def test_a_mistake_is_named_before_anything_starts(site, cli, text, expected):
    site.write(text)
    with pytest.raises(cmsdk.SettingError, match=expected):
        Plant.load(site.toml)
    result = cli("run", site.toml, "--once")
    assert result.exit_code == 1
    assert "hunter2" not in result.output
    assert not site.db.exists()


def test_all_mistakes_come_at_once(site):
    site.write(POINT + "rpm = -1\n" + POINT.replace("/de", "/nde") + 'bearing = "none"')
    with pytest.raises(cmsdk.SettingError, match=r"(?s)point\[0\].*rpm.*point\[1\].*bearing"):
        Plant.load(site.toml)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("15min", 900),
        ("1h 30m", 5400),
        ("2 Days", 172_800),
        ("0.5s", 0.5),
        ("50ms", 0.05),
        ("3 mins", 180),
    ],
)
def test_intervals(site, text, seconds):
    site.write(f'{POINT}interval = "{text}"')
    assert Plant.load(site.toml).config.point[0].interval == seconds


def test_paths_start_at_the_plant_file_and_points_offer_the_monitors_choices(site):
    (site.folder / "mine.csv").write_text(
        "name,bpfo,bpfi,bsf,ftf\nX1,3.5848,5.4152,2.3567,0.3983\n"
    )
    cmsdk.Monitor.preset("physics", ignore=["50Hz"]).save(site.folder / "pump.cmsdk")
    capture = SimulatedRig(seconds=1, channels=["x", "y", "z"], tach=True).capture()
    bare = {name: one.replace(bearing=None, rpm=None) for name, one in capture.items()}
    cmsdk.write_capture(site.recordings / "a.npz", cmsdk.Capture(bare))
    site.write(
        site.POINT + 'model = "pump.cmsdk"\nbearing = "mine.csv:X1"\nchannel = ["x", "y"]\n'
        'tach = "tach"\ntach_pulses = 1\nmachine_class = "group2-rigid"'
    )
    site.toml.write_bytes(b"\xef\xbb\xbf" + site.toml.read_bytes().replace(b"\n", b"\r\n"))
    assert site.run() == 1
    [(verdict, rpm, indicators)] = site.query("SELECT verdict, rpm, indicators FROM measurements")
    assert (verdict, rpm) == ("outer_race", pytest.approx(1797, rel=0.01))
    assert "iso_zone" in indicators
