import re
import signal
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path

import pytest


def test_the_tour_passes_and_leaves_nothing_behind(heeler, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    result = heeler("demo", "--headless")
    assert result.returncode == 0, result.stderr
    assert "no collision" in result.stdout and list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_demo_serves_the_page_until_interrupted(monkeypatch):
    monkeypatch.setenv("BROWSER", "true")
    command = [Path(sys.executable).parent / "heeler", "demo", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as demo:
        try:
            port, token = re.search(r"127.0.0.1:(\d+)/\?token=(\w+)", demo.stderr.readline()).groups()
            connection = HTTPConnection("127.0.0.1", int(port))
            connection.request("GET", f"/api/view?token={token}&wait_s=60")
            assert b"data:image/jpeg" in connection.getresponse().read()
            demo.send_signal(signal.SIGINT)
            assert demo.wait(60) == 0
        finally:
            demo.kill()
