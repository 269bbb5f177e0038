"""`heeler track`."""

from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from heeler.cli.console import say, with_progress
from heeler.cli.options import (
    ConfigOption,
    DetectorOption,
    SizeOption,
    TargetClassOption,
    load_config,
    load_detector,
    parse_numbers,
    require_distinct,
    with_target,
)
from heeler.core.errors import ConfigError

if TYPE_CHECKING:
    from heeler.core.arrays import Pixels
    from heeler.core.boxes import Box
    from heeler.tracking.visual.tracker import Sight, Tracker

LONGEST_VIDEO_SIDE_PX = 1920  # Encoding 4K would cost five times as much as tracking it.
COLUMNS = ("frame", "time_s", "x", "y", "w", "h", "state", "confidence")


def track(
    source: Annotated[str, typer.Argument(help="A video, a folder of pictures, or a camera's number.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV to write, one row a frame.")] = Path(
        "boxes.csv"
    ),
    box: Annotated[
        str | None,
        typer.Option(metavar="X,Y,W,H", help="The target in the first frame. Default: the most prominent."),
    ] = None,
    video: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write an annotated .mp4 or .avi.")
    ] = None,
    mot: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write MOTChallenge text.")] = None,
    profile: Annotated[str | None, typer.Option(metavar="NAME", help="Look for this saved person.")] = None,
    save_profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="Save the target's looks at the end.")
    ] = None,
    fps: Annotated[
        float, typer.Option(min=0.1, max=1000, help="The frame rate of a folder of pictures.")
    ] = 30.0,
    detector: DetectorOption = None,
    class_name: TargetClassOption = None,
    size: SizeOption = None,
    config_file: ConfigOption = None,
) -> None:
    """Lock on one person, or one thing, in a video, a folder of pictures or a camera."""
    from heeler.io.tables import csv_writer
    from heeler.io.video import open_footage, video_writer
    from heeler.tracking.visual.profiles import require_profile_name
    from heeler.tracking.visual.tracker import Tracker

    require_distinct(source=source, CSV=out, video=video, MOT=mot, settings=config_file, detector=detector)
    first_box = parse_numbers(box, "--box", "x,y,w,h") if box else None
    config = with_target(load_config(config_file), class_name, size)
    footage, tracker = open_footage(source, fps), Tracker(config, load_detector(detector, config))
    if box and profile:
        raise ConfigError("Give either --box or --profile, not both.")
    if save_profile is not None:
        require_profile_name(save_profile)
    if profile:
        tracker.load_profile(profile)
    states: Counter[str] = Counter()
    with ExitStack() as files:
        write_row = files.enter_context(csv_writer(out, COLUMNS))
        write_mot = files.enter_context(csv_writer(mot, ())) if mot else None
        write_frame = files.enter_context(video_writer(video, footage.fps)) if video else None
        if footage.count is None:
            files.enter_context(suppress(KeyboardInterrupt))  # That is how a camera's run ends.
        for index, (time_s, frame) in enumerate(with_progress(footage.frames, "Tracking", footage.count)):
            sight = _look(tracker, index, time_s, frame, first_box)
            corners = [round(value, 1) for value in sight.box] if sight.box else [None] * 4
            write_row(index, time_s, *corners, sight.state, sight.confidence)
            if write_mot and sight.box:
                x, y, w, h = sight.box  # MOT counts frames and pixels from 1.
                write_mot(index + 1, 1, x + 1, y + 1, w, h, sight.confidence, -1, -1, -1)
            if write_frame:
                write_frame(_annotated(frame, time_s, sight))
            states[sight.state] += 1
    if footage.count and states.total() < 0.98 * footage.count - 1:
        say(f"{source} ends early or is damaged: read {states.total()} of its {footage.count} frames.")
    if set(states) == {"none"}:
        say("Nobody was seen. Give --box to say who the target is.")
    elif save_profile:
        tracker.save_profile(save_profile)
        say(f"Saved the profile {save_profile!r}.")
    tally = ", ".join(f"{count} {state}" for state, count in states.most_common())
    say(f"Wrote {out}: {states.total()} frames, {tally}.")


def _look(tracker: "Tracker", index: int, time_s: float, frame: "Pixels", first_box: "Box | None") -> "Sight":
    from heeler.tracking.choice import most_prominent

    if first_box and index == 0:
        return tracker.lock(frame, time_s, first_box)
    sight = tracker.update(frame, time_s)
    if sight.state != "none" or not sight.others:
        return sight
    chosen = most_prominent(sight.others, frame.shape[1])
    text = ",".join(f"{value:.0f}" for value in chosen)
    say(f"Following the most prominent {tracker.class_name}: box {text} in frame {index}.")
    return tracker.lock(frame, time_s, chosen)


def _annotated(frame: "Pixels", time_s: float, sight: "Sight") -> "Pixels":
    import cv2

    from heeler.io.annotation import annotate

    if (scale := LONGEST_VIDEO_SIDE_PX / max(frame.shape[:2])) >= 1:
        return annotate(frame, time_s, sight)
    return cv2.resize(annotate(frame, time_s, sight), None, fx=scale, fy=scale)
