"""Stream servers on loopback, which play pictures at their own rate."""

import itertools
import re
import select
import socket
import socketserver
import ssl
import struct
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction

import av
import cv2
from pythonosc.osc_bundle import OscBundle

from tests.media import RATE


class Http(socketserver.StreamRequestHandler):
    """Motion JPEG, as IP cameras serve it."""

    def request_lines(self):
        lines = list(itertools.takewhile(bytes.strip, self.rfile))
        self.server.heard += lines
        return lines

    def handle(self):
        with suppress(OSError):
            self.serve()

    def serve(self):
        self.request_lines()
        self.wfile.write(
            b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=x\r\n\r\n"
        )
        for picture in self.paced():
            jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
            self.wfile.write(
                b"--x\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
                % (len(jpeg), jpeg)
            )

    def paced(self):
        self.server.plays += 1
        for picture in self.server.pictures:
            time.sleep(1 / self.server.rate)
            yield picture


class Files(Http):
    """Its `manner` may be "unsized", "cut", "chunked and cut", "slow" or "stalling"."""

    def serve(self):
        name = self.request_lines()[0].split()[1].decode().partition("?")[0]
        file, manner = self.server.folder / name.lstrip("/"), self.server.manner
        if not file.is_file():
            self.wfile.write(b"HTTP/1.0 404 Not Found\r\nContent-Length: 0\r\n\r\n")
            return
        content = file.read_bytes()
        self.server.plays += 1
        half = content[: len(content) // 2]
        if manner == "chunked and cut":
            head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
            self.wfile.write(head + b"%x\r\n%s" % (len(content), half))
            return
        length = b"Content-Length: %d\r\n" % len(content) * (manner in ("", "cut"))
        self.wfile.write(b"HTTP/1.0 200 OK\r\n%s\r\n" % length)
        if manner == "slow":
            for start in range(0, len(content), step := len(content) // 60):
                time.sleep(self.server.seconds / 60)
                self.wfile.write(content[start : start + step])
        elif manner == "stalling":
            self.wfile.write(half)
            time.sleep(self.server.seconds)
            self.wfile.write(content[len(half) :])
        else:
            self.wfile.write(half if manner == "cut" else content)


class Silent(Http):
    def serve(self):
        self.rfile.read()


class Rtsp(Http):
    """H.264 in RTP packets, interleaved on the control connection."""

    def serve(self):
        while lines := self.request_lines():
            method, request = lines[0].split()[0], b"".join(lines)
            body = b"v=0\r\ns=test\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n" * (
                method == b"DESCRIBE"
            )
            self.wfile.write(
                b"RTSP/1.0 200 OK\r\nCSeq: %s\r\nSession: 1\r\nContent-Length: %d\r\n"
                b"Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n%s"
                % (re.search(rb"CSeq: (\d+)", request)[1], len(body), body)
            )
            if method == b"PLAY":
                self.play()
                return

    def play(self):
        sequence = itertools.count()
        for index, units in enumerate(self.encoded()):
            packets = []
            for position, unit in enumerate(units, 1):
                kind = 96 + 128 * (position == len(units))
                header = struct.pack("!BBHII", 128, kind, next(sequence) % 2**16, index * 3000, 1)
                packets.append(struct.pack("!cBH", b"$", 0, 12 + len(unit)) + header + unit)
            self.wfile.write(b"".join(packets))

    def encoded(self):
        return h264_units(self.paced())


def h264_units(pictures, bit_rate=0, **options):
    """For each picture, a list of units that each fit one packet."""
    encoder = av.CodecContext.create("libx264", "w")
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, RATE)
    encoder.bit_rate = bit_rate
    encoder.options = {"tune": "zerolatency", "x264-params": "slice-max-size=1200"} | options
    for index, picture in enumerate(pictures):
        if not index:
            encoder.height, encoder.width = picture.shape[:2]
        frame = av.VideoFrame.from_ndarray(picture, "bgr24")
        frame.pts = index
        for packet in encoder.encode(frame):
            yield re.split(b"\0?\0\0\1", bytes(packet))[1:]


@contextmanager
def serving(handler, pictures=(), rate=RATE):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads = True
        server.pictures, server.rate, server.plays, server.heard = pictures, rate, 0, []
        scheme = "rtsp" if issubclass(handler, Rtsp) else "http"
        server.url = f"{scheme}://ann:hunter2@127.0.0.1:{server.server_address[1]}/cam?pwd=hunter2"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def serving_files(folder, manner="", authority=None):
    """Over HTTPS, if there is a `trustme` authority to certify it."""
    with serving(Files) as server:
        server.folder, server.manner = folder, manner
        server.url = f"http{'s' * bool(authority)}://127.0.0.1:{server.server_address[1]}"
        if authority:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            accept = server.get_request

            def accept_securely():
                connection, address = accept()
                return context.wrap_socket(connection, server_side=True), address

            server.get_request = accept_securely
        yield server


class OscListener:
    """A UDP port on loopback, which is read only when asked."""

    def __init__(self):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        self.socket.bind(("127.0.0.1", 0))
        self.port = self.socket.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"

    def datagrams(self):
        """Those that have arrived since it was last asked."""
        found = []
        while select.select([self.socket], [], [], 0.02 * (not found))[0]:
            found.append(self.socket.recv(1 << 16))
        return found

    def messages(self):
        """Likewise, each as its address followed by its values."""
        return [(m.address, *m.params) for d in self.datagrams() for m in OscBundle(d)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()
