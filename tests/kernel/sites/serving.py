"""What the test servers have in common. Each notes every request, as it arrived, in /srv/site.log."""
import hashlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "ghp_RealCanary0123456789abcdefghijklmnop"
AWS_KEY_ID, AWS_KEY = "AKIAREALCANARY012345", "RealCanary/aws+secret0123456789abcdefghi"


class Handler(BaseHTTPRequestHandler):
    """A subclass defines answer()."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if not name.startswith("do_"):
            raise AttributeError(name)
        return self.note_and_answer

    def note_and_answer(self):
        note(f"{self.command} {self.headers['Host']}{self.path} {json.dumps(self.headers.items())}")
        self.route = self.path.partition("?")[0]
        self.answer()

    def log_message(self, *unused):
        pass

    def pieces(self):
        if self.headers["Transfer-Encoding"]:
            while size := int(self.rfile.readline(), 16):
                yield self.rfile.read(size)
                self.rfile.readline()
            self.rfile.readline()
        left = int(self.headers.get("Content-Length", 0))
        while left and (piece := self.rfile.read(min(left, 1 << 20))):
            left -= len(piece)
            yield piece

    def body(self):
        return b"".join(self.pieces())

    def begin(self, status, fields):
        self.send_response(status)
        for name, value in fields.items():
            self.send_header(name, value)
        self.end_headers()

    def reply(self, status, content, fields=None):
        kind = "text/plain" if isinstance(content, (str, bytes)) else "application/json"
        if kind == "application/json":
            content = json.dumps(content)
        content = content.encode() if isinstance(content, str) else content
        self.begin(status, {"Content-Type": kind, "Content-Length": len(content), **(fields or {})})
        if self.command != "HEAD":
            self.wfile.write(content)

    def stream(self, pieces, kind="text/plain"):
        self.begin(200, {"Content-Type": kind, "Transfer-Encoding": "chunked"})
        for piece in pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def is_signed_for_aws(self, body):
        """By AWS's own library, with the real key."""
        from botocore import auth, awsrequest, credentials
        parts = dict(part.strip(",").split("=") for part in self.headers.get("Authorization", "").split()[1:])
        if not parts.get("Credential", "").startswith(AWS_KEY_ID + "/"):
            return False
        _, _, region, service, _ = parts["Credential"].split("/")
        fields = {name: self.headers[name] for name in parts["SignedHeaders"].split(";")}
        request = awsrequest.AWSRequest(self.command, f"https://{self.headers['Host']}{self.path}", fields, body)
        request.context["timestamp"] = self.headers["X-Amz-Date"]
        signer = (auth.S3SigV4Auth if service == "s3" else auth.SigV4Auth)(
            credentials.Credentials(AWS_KEY_ID, AWS_KEY), service, region)
        signer.headers_to_sign = lambda request: request.headers
        signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
        declared = self.headers.get("X-Amz-Content-Sha256", "UNSIGNED-PAYLOAD")
        return signature == parts["Signature"] and declared in ("UNSIGNED-PAYLOAD", hashlib.sha256(body).hexdigest())


def note(line):
    with open("/srv/site.log", "a") as log:
        log.write(line + "\n")


class Server(ThreadingHTTPServer):
    request_queue_size = 2048

    def handle_error(self, request, address):
        pass


def serve(handler, address, ports):
    """With TLS on the ports that end in 443."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("/srv/sites.crt", "/srv/sites.secret")
    for port in ports:
        server = Server((address, port), handler)
        if port % 1000 == 443:
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever).start()
