"""Certificates and signing in, against a front on loopback that does TLS and checks digests by itself."""

import hashlib
import ipaddress
import re
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

import cv2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from edge.video.live.login import Login
from tests.brokers import wait_until
from tests.edge.video.cameras import PASSWORD, RtspServer, Viewing
from tests.edge.video.footage import filmed, problems, write

FRAMES = filmed([], 30, size=(160, 120))
JPEG = cv2.imencode(".jpg", FRAMES[0][1])[1].tobytes()
HASHES = {"SHA-256": hashlib.sha256, "MD5": hashlib.md5}


def certificate(folder, address):
    """A self-signed one for that IP address: its file, its fingerprint, and a server's context."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=camera")
    made = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, path = serialization.Encoding.PEM, folder / "camera.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(made.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return path, made.fingerprint(hashes.SHA256()).hex(":").upper(), context


class Front(socketserver.BaseRequestHandler):
    """Challenges each request. It then serves MJPEG itself, or hands RTSP on to the real server."""

    def handle(self):
        with suppress(OSError):
            tls = self.server.tls
            with tls.wrap_socket(self.request, server_side=True) if tls else self.request as link:
                self.converse(link)

    def converse(self, link):
        with socket.create_connection(("127.0.0.1", self.server.rtsp_port)) as behind:
            while request := link.recv(8192).decode("latin-1"):
                self.server.requests.append(request)
                if not self.signed(request):
                    link.sendall(self.challenge(request))
                elif request.startswith("GET"):
                    link.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=x\r\n\r\n")
                    link.sendall(
                        b"--x\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(JPEG), JPEG) * 50
                    )
                    return
                else:
                    login = Login("viewer", PASSWORD)
                    login.challenged(["Basic"])
                    basic = f"Authorization: {login.authorization('', '')}"
                    behind.sendall(re.sub(r"Authorization: [^\r]*", basic, request).encode("latin-1"))
                    link.sendall(behind.recv(8192))
                    while request.startswith("PLAY") and (video := behind.recv(8192)):
                        link.sendall(video)

    def challenge(self, request):
        offers = [
            f'WWW-Authenticate: Digest realm="a, b", nonce="n", qop="auth", algorithm={each}'
            for each in self.server.offers
        ]
        protocol = request.split("\r\n")[0].split()[-1]
        lines = [f"{protocol} 401 Unauthorized", *re.findall(r"CSeq: \d+", request), *offers, "Content-Length: 0"]
        return "\r\n".join([*lines, "", ""]).encode()

    def signed(self, request):
        given = {name: quoted or bare for name, quoted, bare in re.findall(r'(\w+)=(?:"([^"]*)"|([\w-]+))', request)}
        if given.get("algorithm") not in self.server.offers:
            return False

        def hashed(text):
            return HASHES[given["algorithm"]](text.encode()).hexdigest()

        method, uri = request.split()[:2]
        secret, action = hashed(f"viewer:a, b:{PASSWORD}"), hashed(f"{method}:{uri}")
        return given["response"] == hashed(f"{secret}:n:{given['nc']}:{given['cnonce']}:auth:{action}")


@pytest.fixture(scope="module")
def rtsp(tmp_path_factory):
    with RtspServer([write(tmp_path_factory.mktemp("stream") / "door.ts", FRAMES)]) as server:
        yield server


@contextmanager
def viewing(rtsp, scheme, tls=None, offers=("SHA-256",), password=PASSWORD, **settings):
    """Yields once there is video or a problem: the problem, and the requests that the front has had."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Front) as front:
        front.daemon_threads = True
        front.tls, front.offers, front.rtsp_port, front.requests = tls, offers, rtsp.port, []
        threading.Thread(target=front.serve_forever, args=(0.01,)).start()
        try:
            with Viewing(f"{scheme}://viewer:{password}@127.0.0.1:{front.server_address[1]}/door", **settings) as view:
                wait_until(lambda: view.count("frames") or problems(view.batches), 60)
                yield None if view.count("frames") else problems(view.batches)[0], front.requests
        finally:
            front.shutdown()


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
@pytest.mark.parametrize("offers", [("SHA-256",), ("MD5", "SHA-256"), ("MD5",)], ids=str)
def test_a_camera_may_ask_for_any_digest(rtsp, scheme, offers):
    with viewing(rtsp, scheme, offers=offers) as (problem, _):
        assert problem is None


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_wrong_password_is_still_called_one(rtsp, scheme):
    with viewing(rtsp, scheme, password="wrong") as (problem, _):
        assert "user name or password" in problem


@pytest.mark.parametrize("scheme", ["rtsps", "https"])
@pytest.mark.parametrize(
    ("address", "trust", "cause"),
    [
        ("127.0.0.1", "ca", None),
        ("192.0.2.20", "fingerprint", None),
        ("127.0.0.1", "nothing", "self-signed"),
        ("192.0.2.20", "ca", "not valid for '127.0.0.1'"),
        ("127.0.0.1", "another fingerprint", "not the one"),
    ],
)
def test_nothing_is_sent_to_a_camera_whose_certificate_fails(rtsp, tmp_path, scheme, address, trust, cause):
    path, fingerprint, tls = certificate(tmp_path, address)
    choices = {
        "ca": {"ca": path},
        "fingerprint": {"fingerprint": fingerprint},
        "another fingerprint": {"fingerprint": "0" * 64},
    }
    with viewing(rtsp, scheme, tls, **choices.get(trust, {})) as (problem, requests):
        if cause:
            assert cause in problem and fingerprint.replace(":", "").lower() in problem
            assert not requests
        else:
            assert problem is None


def test_the_digest_is_that_of_the_example_in_rfc_7616(monkeypatch):
    monkeypatch.setattr("secrets.token_hex", lambda _: "f2/wE4q74E6zIJEtWaHKaf5wv/H5QzzpXusqGemxURZJ")
    login = Login("Mufasa", "Circle of Life")
    common = 'realm="http-auth@example.org", qop="auth, auth-int", nonce="7ypf/xlj9XXwfDPEoM4URrv/xwf94BcCAzFZH4GiTo0v"'
    login.challenged([f"Digest {common}, algorithm=SHA-256, Digest {common}, algorithm=MD5"])
    response = "753927fa0e85d155564e2e272a28d1802ca10daf4496794697cf8db5856cb6c1"
    assert f'response="{response}"' in login.authorization("GET", "/dir/index.html")
