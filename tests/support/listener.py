"""A web server on loopback that notes every request, and serves the files of its folder."""

import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import get_context
from pathlib import Path


def _serve(folder, pipe):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with (folder / "requests").open("a") as log:
                log.write(self.path + "\n")
            file = folder / Path(self.path).name
            content = file.read_bytes() if file.is_file() else b""
            asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
            part = content[int(asked[1]) : int(asked[2]) + 1] if asked else content
            self.send_response(404 if not content else 206 if asked else 200)
            if asked and content:
                self.send_header("Content-Range", f"bytes {asked[1]}-{int(asked[1]) + len(part) - 1}/{len(content)}")
            self.send_header("Content-Length", str(len(part)))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(part)

        do_HEAD = do_POST = do_GET

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    pipe.send(server.server_port)
    server.serve_forever()


class Listener:
    def __init__(self, folder, port):
        self.folder, self.url = folder, f"http://127.0.0.1:{port}"

    def requests(self):
        """Those since the last call."""
        log = self.folder / "requests"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return lines


@contextmanager
def listening(folder):
    """In a process of its own, because GDAL holds the GIL during some of its requests."""
    context = get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(folder, theirs), daemon=True)
    process.start()
    try:
        yield Listener(folder, ours.recv())
    finally:
        process.kill()
        process.join()
