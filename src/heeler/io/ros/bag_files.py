"""Finds a bag's files and decodes their messages, by the bag's index or else by salvage."""

import os
import re
import shutil
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from heeler.core.errors import InputError
from heeler.core.store import MB
from heeler.io.folders import list_files
from heeler.io.ros.messages import typestore
from heeler.io.ros.salvage import Entry, is_ros1, salvage

SUFFIXES = (".bag", ".db3", ".mcap")


class Topic(NamedTuple):
    type_name: str
    messages: int
    offers: tuple[Any, ...] = ()  # Each publisher's QoS, which only a whole ROS 2 bag tells.


@dataclass
class BagReader:
    topics: dict[str, Topic]
    start_s: float
    duration_s: float
    entries: Callable[[Collection[str]], Iterator[Entry]]  # Of some topics.
    deserialise: Callable[[bytes, str], Any]
    is_whole: bool = True  # It may turn out not to be, as the bag is read.

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, float, Any]]:
        """The topic, the time of arrival, and the message or None if it cannot be decoded."""
        try:
            for topic, type_name, arrival_ns, data in self.entries(topics) if topics else ():
                yield topic, arrival_ns / 1e9, self._decoded(data, type_name)
        except Exception:  # Damage surfaces as whatever the decompressor or database raises.
            self.is_whole = False

    def _decoded(self, data: bytes, type_name: str) -> Any:
        try:
            return self.deserialise(data, type_name)
        except Exception:  # Generated code raises whatever the bytes lead it to.
            return None


@contextmanager
def open_reader(path: Path) -> Iterator[BagReader]:
    if not path.exists():
        raise InputError(f"Cannot read {path}: no such file or folder.")
    with ExitStack() as stack:
        found = _readable(_bag_at(path), Path(stack.enter_context(TemporaryDirectory())))
        try:
            reader = _indexed(stack.enter_context(AnyReader([found], default_typestore=typestore())))
        except Exception as error:  # As in `BagReader.messages`.
            if not (salvaged := _salvaged(list_files(found, SUFFIXES) if found.is_dir() else [found])):
                cause = "it is no bag, or is cut off or damaged before its first message"
                raise InputError(f"Cannot read {path}: {cause}.") from error
            reader = salvaged
        yield reader


def _indexed(reader: AnyReader) -> BagReader:
    topics: dict[str, Topic] = {}
    for each in reader.connections:
        old, offers = topics.get(each.topic), getattr(each.ext, "offered_qos_profiles", ())
        if old is None or not old.messages:
            topics[each.topic] = Topic(each.msgtype, each.msgcount, tuple(offers))
        elif old.type_name == each.msgtype:
            topics[each.topic] = Topic(each.msgtype, old.messages + each.msgcount, (*old.offers, *offers))

    def entries(names: Collection[str]) -> Iterator[Entry]:
        wanted = [
            c for c in reader.connections if c.topic in names and c.msgtype == topics[c.topic].type_name
        ]
        return (Entry(c.topic, c.msgtype, time_ns, data) for c, time_ns, data in reader.messages(wanted))

    return BagReader(topics, reader.start_time / 1e9, reader.duration / 1e9, entries, reader.deserialize)


def _salvaged(files: list[Path]) -> BagReader | None:
    """Only the standard types can then be decoded, which are all that Heeler reads."""
    counts: Counter[tuple[str, str]] = Counter()
    first_ns, last_ns = 2**64, 0
    for topic, type_name, arrival_ns, _ in (entry for file in files for entry in salvage(file)):
        counts[topic, type_name] += 1
        first_ns, last_ns = min(first_ns, arrival_ns), max(last_ns, arrival_ns)
    if not counts:
        return None
    topics = {topic: Topic(type_name, count) for (topic, type_name), count in counts.items()}

    def entries(names: Collection[str]) -> Iterator[Entry]:
        wanted = {(name, topics[name].type_name) for name in names}
        return (entry for file in files for entry in salvage(file) if entry[:2] in wanted)

    deserialise = _ros1_types().deserialize_ros1 if is_ros1(files[0]) else typestore().deserialize_cdr
    duration_s = (last_ns + 1 - first_ns) / 1e9
    return BagReader(topics, first_ns / 1e9, duration_s, entries, deserialise, is_whole=False)


def _ros1_types() -> Typestore:
    types = get_typestore(Stores.ROS1_NOETIC)
    for name in ("tf/msg/tfMessage", "tf2_msgs/msg/TFMessage"):
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return types


def _bag_at(path: Path) -> Path:
    path = path.parent if path.name == "metadata.yaml" else path
    if not path.is_dir():
        return path
    files = list_files(path, SUFFIXES) or list_files(path, (".zip",))
    if (metadata := path / "metadata.yaml").exists():
        return files[0] if len(files) == 1 and _was_renamed(files[0], metadata) else path
    if len(files) == 1:
        return files[0]
    if len({re.sub(r"_\d+\.(db3|mcap)$", "", file.name) for file in files}) == 1:
        return path  # The parts of one ROS 2 bag, whose recorder was killed.
    names = f" Name one: {', '.join(file.name for file in files)}." if files else ""
    raise InputError(f"{path} has no metadata.yaml and holds {len(files)} bag files.{names}")


def _was_renamed(file: Path, metadata: Path) -> bool:
    """Whether the metadata names just one file, and not this one."""
    named = set(re.findall(rb"[^\s/'\"]+\.(?:db3|mcap)", metadata.read_bytes()))
    return len(named) == 1 and os.fsencode(file.name) not in named


def _readable(path: Path, scratch: Path) -> Path:
    """The library goes by a suffix in small letters."""
    if path.is_dir():
        return path
    if (suffix := path.suffix.lower()) == ".zip":
        return _unzipped(path, scratch)
    if suffix in SUFFIXES and suffix != path.suffix:
        (link := scratch / f"linked{suffix}").symlink_to(path.resolve())
        return link
    return path


def _unzipped(path: Path, folder: Path) -> Path:
    try:
        with zipfile.ZipFile(path) as archive:
            bags = [each for each in archive.infolist() if _is_bag(each.filename)]
            if len(bags) != 1:
                raise InputError(f"{path} holds {len(bags)} bag files. Unpack it, and name one bag.")
            if (size := bags[0].file_size) > shutil.disk_usage(folder).free:
                raise InputError(f"{path} unpacks to {size // MB:,} MB, more than {folder.parent} has free.")
            bag = folder / f"unpacked{Path(bags[0].filename).suffix.lower()}"
            with archive.open(bags[0]) as source, bag.open("wb") as copy:
                shutil.copyfileobj(source, copy)
    except (InputError, OSError):
        raise
    except Exception as error:  # Each of zip's compressions has errors of its own.
        raise InputError(f"Cannot read {path}: it is damaged, encrypted or not a zip file.") from error
    return bag


def _is_bag(name: str) -> bool:
    """macOS adds a hidden twin of each file to a zip."""
    return name.lower().endswith(SUFFIXES) and not Path(name).name.startswith(".")
