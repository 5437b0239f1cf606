"""Real Ray nodes and a real S3 server, on the loopback interface, with every call to the outside turned off."""

import json
import os
import secrets
import socket
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psutil

RAY_CLIENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
}
_QUICK_TO_MISS_A_NODE = {"RAY_health_check_initial_delay_ms": "0", "RAY_health_check_period_ms": "500"}
# The `ray` command. As it stands, it either swaps 127.0.0.1 for the machine's own address or refuses a second node.
_RAY_COMMAND = """
from ray._private import ray_constants, services
from ray.scripts.scripts import main
ray_constants.ENABLE_RAY_CLUSTER = True
services.get_node_ip_address = lambda address=None: "127.0.0.1"
main()
"""


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def wait_until(condition, process=None, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        assert process is None or process.poll() is None
        time.sleep(0.01)


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


def listening_addresses(process):
    addresses = set()
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            addresses |= {c.laddr.ip for c in member.net_connections() if c.status == psutil.CONN_LISTEN}
    return {address.removeprefix("::ffff:") for address in addresses}


@contextmanager
def _server(call, is_ready, folder, environment=None):
    """`is_ready` gets the server's output so far."""
    with tempfile.NamedTemporaryFile("w") as log:
        process = psutil.Popen(list(map(str, call)), stdout=log, stderr=log, cwd=folder, env=environment)
        try:
            wait_until(lambda: is_ready(Path(log.name).read_text()), process)
            yield process
        finally:
            print(Path(log.name).read_text()[-3000:])
            kill_tree(process)


@contextmanager
def ray_node(head=None):
    """A head with one core, or a second node of the head at that address. Yields the address and the process."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:  # short, for Ray's socket paths
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")  # or Ray asks the clouds' metadata addresses
        port, agent_port = free_ports(2)
        role = [f"--address={head}"]
        if not head:
            role = ["--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={home}"]
        call = [sys.executable, "-c", _RAY_COMMAND, "start", "--block", *role, "--disable-usage-stats"]
        call += ["--node-ip-address=127.0.0.1", "--num-cpus=1", "--object-store-memory=100000000"]
        call += [f"--dashboard-agent-listen-port={agent_port}", "--min-worker-port=0", "--max-worker-port=0"]
        environment = os.environ | RAY_CLIENT | _QUICK_TO_MISS_A_NODE | {"HOME": home, "PYTHONUNBUFFERED": "1"}
        environment["RAY_worker_niceness"] = "0"  # or the other tests starve its workers
        with _server(call, lambda log: "Ray runtime started" in log, home, environment) as process:
            yield head or f"127.0.0.1:{port}", process


@contextmanager
def seaweed(program, folder):
    """Inside it, s3://bucket exists."""
    import s3fs

    keys = {"accessKey": "test", "secretKey": "test-secret"}
    identity = {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = free_ports(8)
    names = (f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc"))
    call = [program, "server", f"-dir={folder}", "-ip=127.0.0.1", "-master.telemetry=false", "-master.peers=none"]
    call += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64", "-volume.max=20"]
    call += [f"-{name}={port}" for name, port in zip(names, ports)]
    endpoint = f"http://127.0.0.1:{ports[0]}"

    def is_ready(log):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", ports[0])) == 0

    with _server(call, is_ready, folder) as process:
        environment = {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": keys["accessKey"],
            "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_DEFAULTS_MODE": "legacy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "no_proxy": "127.0.0.1",
        }
        with patch.dict(os.environ, environment):
            s3fs.S3FileSystem(skip_instance_cache=True).mkdir("bucket")
            yield process
