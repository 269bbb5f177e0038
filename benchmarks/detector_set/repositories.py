"""The public copies of the data sets, each at one commit, read without a checkout."""

import re
import subprocess
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

# Some commits are old ones, as the files were deleted later.
COMMITS = {
    "nsimsiri/Image-Captioning": "41745f74693b305004ba59e1a013b1e5951f8e58",
    "insigh1/Interactive_ABCs_with_American_Sign_Language_using_Yolov5": (
        "a10d74895e53bce566d575cfd0c8a5614800e2db"
    ),
    "brianhuster/human-dataset": "9d1b33ddbecf64270e672027bc34beb566e3b2d3",
    "ahsanirfan961/Person-Tracker": "49473929cfd908d54becb8a0c8d9e9f7709f5aa1",
    "laifiilhem/fall-detection-yolov5-tensorrt-jetson": "979f82641c3ca88ef72f131faedd87a88572700c",
    "lexra/wheelchair": "338cb4b1d67f44854cf70ea920f788b3a8786ff5",
    "MiraiLouis/lsp_cpm": "378de0b572247d7a44c7abf5032184e786b0cb17",
    "bearpaw/clothing-co-parsing": "fe34fb77721a9973fbae92c05f7f12b664d10110",
    "RlNZLER/Image-Text-Matching": "56a15d913c3f290e2ee896386ece6076c1eea02e",
    "emanhamed/Houses-dataset": "5e148219500558089cf5cf121b626b17fdde9b92",
}


class Repository:
    def __init__(self, clones: Path, owner: str):
        [name] = (name for name in COMMITS if name.startswith(f"{owner}/"))
        self._commit = COMMITS[name]
        self._git = ["git", "-C", clones / owner]
        if not (clones / owner).exists():
            subprocess.run(
                ["git", "clone", "--bare", f"https://github.com/{name}", clones / owner], check=True
            )
        self._reader = subprocess.Popen(
            [*self._git, "cat-file", "--batch"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    @cached_property
    def _blobs(self):
        listing = subprocess.check_output([*self._git, "ls-tree", "-rz", self._commit], text=True)
        entries = (line.split("\t") for line in listing.split("\0") if line)
        return {path: about.split()[2] for about, path in entries}

    def files(self, pattern):
        return sorted(path for path in self._blobs if re.search(pattern, path))

    def read(self, path):
        """Nothing if there is no such file."""
        if path not in self._blobs:
            return b""
        self._reader.stdin.write(f"{self._blobs[path]}\n".encode())
        self._reader.stdin.flush()
        header = self._reader.stdout.readline().split()
        return b"" if header[1] == b"missing" else self._reader.stdout.read(int(header[2]) + 1)[:-1]

    def image(self, path):
        content = self.read(path)
        return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR) if content else None

    def yolo_rows(self, path):
        """Class, then centre and size as shares of the image. Outlines are reduced to their boxes."""
        rows = []
        for line in filter(str.strip, self.read(path).decode().splitlines()):
            kind, *values = map(float, line.split())
            if len(values) > 4:
                points = np.reshape(values, (-1, 2))
                values = [*(points.min(axis=0) + points.max(axis=0)) / 2, *np.ptp(points, axis=0)]
            rows.append([kind, *values])
        return np.reshape(rows, (-1, 5))
