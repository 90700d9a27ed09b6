"""Load on `sortal serve` over the loopback, while its model is swapped: python -m benchmarks.serving"""

import asyncio
import json
import signal
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

import sortal
from benchmarks.data import data_file, read, sized
from benchmarks.processes import scratch

CLIENTS = 16


class Connection:
    """HTTP/1.1 by hand, as a client library would take more of the machine than the server does."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer = reader, writer

    async def call(self, request: str, body: bytes = b"") -> tuple[int, dict]:
        self.writer.write(
            f"{request} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
        )
        head = (await self.reader.readuntil(b"\r\n\r\n")).lower().split()
        return int(head[1]), json.loads(await self.reader.readexactly(int(head[head.index(b"content-length:") + 1])))


async def load(port: int, texts: list[str], models: list[sortal.Model], path: Path) -> None:
    connections = [Connection(*await asyncio.open_connection("127.0.0.1", port)) for _ in range(CLIENTS + 1)]
    bodies, waits, failures = cycle(json.dumps({"texts": [text]}).encode() for text in texts), [], []
    done, started = asyncio.Event(), time.perf_counter()

    async def ask(connection: Connection) -> None:
        while not done.is_set():
            asked = time.perf_counter()
            status, reply = await connection.call("POST /predict", next(bodies))
            waits.append(time.perf_counter() - asked)
            failures.append(status != 200 or len(reply["predictions"]) != 1)

    async def swap(connection: Connection) -> None:
        for model in models:
            await asyncio.sleep(sized(4, 0))
            before = (await connection.call("GET /health"))[1]["model"]
            await asyncio.to_thread(model.save, path)
            while (await connection.call("GET /health"))[1]["model"] == before:
                await asyncio.sleep(0.1)
        await asyncio.sleep(sized(4, 0))
        done.set()

    await asyncio.wait_for(asyncio.gather(swap(connections[0]), *map(ask, connections[1:])), 120)
    seconds, (median, slowest) = time.perf_counter() - started, 1000 * np.quantile(waits, [0.5, 0.99])
    print(
        f"{CLIENTS} clients for {seconds:.0f} s: {len(waits) / seconds:.0f} requests a second, "
        f"{sum(failures)} failures across {len(models)} swaps; median {median:.1f} ms, 99th percentile {slowest:.1f} ms"
    )


def main() -> None:
    first, second = (sortal.train(data_file("banking77"), seed=seed) for seed in (0, 1))
    path, texts = scratch() / "served.sortal", read(data_file("banking77", "test"))[0]
    first.save(path)
    command = [sys.executable, "-m", "sortal", "serve", str(path), "--port", "0", "--json", "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            asyncio.run(load(urlsplit(json.loads(server.stdout.readline())["url"]).port, texts, [second, first], path))
        finally:
            server.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main()
