import msgspec
import pytest

from central.store.database import memory_store
from central.store.events import store_events
from central.store.videos import video_link
from edge.video.settings import Camera
from protocol.codec import encode
from protocol.messages import Track
from protocol.video import VideoLink, fill_url

UNSAFE = [
    "javascript:alert(1)",
    "rtsp://nvr.example.org/play",
    "//nvr.example.org/play",
    "https://",
    "https://viewer:s3cret@nvr.example.org/",
    "https://viewer:s3cret/#@nvr.example.org/",
    "https://nvr.example.org/play?user=viewer&password=s3cret",
    "https://nvr.example.org/play?loginPwd=s3cret",
    "https://nvr.example.org/play?_sid=s3cret",
    "https://nvr.example.org/#access_token=s3cret",
    "https://nvr.example.org/" + "x" * 500,
]


def stored(link):
    """The link as central gives it back, after its track has travelled and been stored."""
    db = memory_store()
    times = {"start_s": 1, "end_s": 2, "time_s": 1}
    track = Track(name="t", camera="c", zone="z", box=(0, 0, 1, 1), quality=0, descriptor=None, video=link, **times)
    assert store_events(db, "box", [msgspec.msgpack.decode(encode(track), type=Track)], 3) == 1
    return video_link(db, 1)


def camera(video_url):
    return Camera(name="north", zone="north", source="/clips", capture="always", video_url=video_url)


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("/api/north/start/{unix}/end/{unix_end}/clip.mp4", "/api/north/start/1793606400/end/1793606403/clip.mp4"),
        ("/get?start={iso}&duration={duration}", "/get?start=2026-11-02T08%3A00%3A00Z&duration=3"),
        ("/@Tür 'A'?passage={unix_ms}", "/@T%C3%BCr%20%27A%27?passage=1793606400000"),
    ],
)
def test_a_link_is_filled_in_and_comes_back_from_the_store(template, filled):
    url = fill_url(camera(f"https://nvr.example.org:8971{template}").video_url, 1793606400.7, 1793606402.2)
    link = stored(VideoLink(url=url, file="north/monday.mp4", offset_s=3723.4))
    assert (link.url, link.place) == (f"https://nvr.example.org:8971{filled}", "north/monday.mp4 at 1:02:03")


@pytest.mark.parametrize("url", [*UNSAFE, "https://nvr.example.org/{time}"])
def test_an_unsafe_link_is_refused_unquoted_on_the_box_and_dropped_at_central(url):
    with pytest.raises(ValueError, match="`video_url`") as raised:
        camera(url)
    assert "s3cret" not in str(raised.value)
    assert stored(VideoLink(url=url)) is None
