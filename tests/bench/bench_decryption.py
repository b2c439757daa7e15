"""What it costs to have requests decrypted, a secret put in and answers scrubbed: Cordon beside srt's tlsTerminate."""

import json
import re
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path

import bench_machine as machine
from bench_machine import HOME, HOST, MEGABYTES, NEIGHBOUR, as_user, shell

TOKEN = "ghp_0123456789abcdefghijklmnopqrstuvwxyzAB"
FOLDER = HOME / "tls"
CALLER = ["env", f"TOKEN={TOKEN}", *(f"{name}={FOLDER}/ca.crt" for name in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"))]
PEERS = {
    "none": CALLER,
    "srt": [*CALLER, "srt", "--settings", f"{FOLDER}/srt.json"],
    "Cordon": [*CALLER, "cordon", "run", "--quiet", "-p", "workspace", "--net", f"{HOST}:443", "--secret", f"TOKEN@{HOST}"],
}
STREAMS = 500
HOLD_STREAMS = f"""
import resource, socket, ssl, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (2048, 2048))
tls, clients = ssl.create_default_context(), []
for _ in range({STREAMS}):
    clients.append(tls.wrap_socket(socket.create_connection(("{HOST}", 443)), server_hostname="{HOST}"))
    clients[-1].send(b"GET /drip HTTP/1.1\\r\\nHost: {HOST}\\r\\n\\r\\n")
    assert clients[-1].recv(999).startswith(b"HTTP/1.1 200")
print(flush=True)
sys.stdin.read()
"""


def serve(built: Path, scratch: Path) -> "subprocess.Popen[bytes]":
    """nginx answers only a request that has the real token."""
    FOLDER.mkdir()
    (FOLDER / "nginx.conf").write_text(f"""daemon off; master_process off; pid nginx.pid;
        events {{ worker_connections 2048; }}
        http {{
            access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
            server {{
                listen {NEIGHBOUR}:443 ssl http2; ssl_certificate host.crt; ssl_certificate_key host.secret; root .;
                ssl_protocols TLSv1.3;
                location / {{ if ($http_authorization != "Bearer {TOKEN}") {{ return 401; }} }}
                location = /drip {{ alias large; limit_rate_after 1k; limit_rate 1; }}
            }}
        }}""")
    (FOLDER / "srt.json").write_text(json.dumps({
        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []},
        "network": {"allowedDomains": [HOST], "deniedDomains": [], "tlsTerminate": {}},
        "credentials": {"envVars": [{"name": "TOKEN", "mode": "mask"}]}}))
    certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    shell(f"""cd {FOLDER}; cp {built}/../servers/usr/sbin/nginx .; echo small >small; head -c {MEGABYTES}M /dev/urandom >large
        {certify} -subj /CN=authority -keyout ca.secret -out ca.crt 2>/dev/null
        {certify} -subj /CN=host -keyout host.secret -out host.crt -CA ca.crt -CAkey ca.secret \
            -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:{HOST} 2>/dev/null""")
    return subprocess.Popen(["nsenter", f"--net={scratch}/neighbour", FOLDER / "nginx", "-p", FOLDER, "-e", "stderr",
                             "-c", "nginx.conf"])


def times(peer: str, options: str, name: str, count: int) -> list[float]:
    """Of requests that one curl makes in turn. It trusts one root, so that loading the system's is not counted."""
    urls = " ".join([f"-o /dev/null https://{HOST}/{name}"] * count)
    script = ("sed '/END CERT/q' $NODE_EXTRA_CA_CERTS >first.crt; sleep 1; "
              f"curl -sSf --fail-early --cacert first.crt --capath /none {options} -H \"Authorization: Bearer $TOKEN\" -w '%{{time_total}}\\n' {urls}")
    return [float(line) * 1e9 for line in as_user([*PEERS[peer], "sh", "-ec", script]).split()]


MEASURES: dict[str, Callable[[str], float]] = {
    "MiB": lambda peer: min(times(peer, "", "large", 3)) / MEGABYTES,
    "MiB, HTTP/1": lambda peer: min(times(peer, "--http1.1", "large", 3)) / MEGABYTES,
    "request": lambda peer: statistics.median(times(peer, "", "small", 41)[1:]),
    "connection": lambda peer: statistics.median(times(peer, "--http1.1 -H 'Connection: close'", "small", 21)[1:]),
}


def megabytes_for_streams() -> float:
    """The most that the gateway has held, with each stream on a connection of its own."""
    run = machine.start([*PEERS["Cordon"], "python3", "-c", HOLD_STREAMS], stdin=subprocess.PIPE)
    assert run.stdout and run.stderr
    if not run.stdout.readline():
        raise SystemExit(run.stderr.read())
    status = Path(f"/proc/{shell('pgrep -x cordon-gateway').strip()}/status").read_text()
    run.communicate()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024
