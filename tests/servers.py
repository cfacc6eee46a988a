"""Stream servers on loopback, which play pictures at their own rate."""

import itertools
import re
import socketserver
import struct
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction

import av
import cv2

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
        encoder, sequence = av.CodecContext.create("libx264", "w"), itertools.count()
        encoder.height, encoder.width = self.server.pictures[0].shape[:2]
        encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, RATE)
        encoder.options = {"tune": "zerolatency", "x264-params": "slice-max-size=1200"}
        for index, picture in enumerate(self.paced()):
            for packet in encoder.encode(av.VideoFrame.from_ndarray(picture, "bgr24")):
                units = re.split(b"\0?\0\0\1", bytes(packet))[1:]
                for unit in units:
                    header = struct.pack(
                        "!BBHII",
                        128,
                        96 + 128 * (unit is units[-1]),
                        next(sequence),
                        index * 3000,
                        1,
                    )
                    self.wfile.write(struct.pack("!cBH", b"$", 0, 12 + len(unit)) + header + unit)


@contextmanager
def serving(handler, pictures=(), rate=RATE):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads = True
        server.pictures, server.rate, server.plays, server.heard = pictures, rate, 0, []
        scheme = "rtsp" if handler is Rtsp else "http"
        server.url = f"{scheme}://ann:hunter2@127.0.0.1:{server.server_address[1]}/cam?pwd=hunter2"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
