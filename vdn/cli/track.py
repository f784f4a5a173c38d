"""`vdn track`: a video -> detections that keep their identities."""

import argparse
import contextlib
import json
import os
import re
from typing import Any

from vdn.cli import arguments, match
from vdn.cli.process import say
from vdn.errors import VdnError
from vdn.support.files import check_new, check_outputs, naming
lazy from vdn import Camera, Tracker, load, read_picture
lazy from vdn.api.cell import with_depths
lazy from vdn.picture.video import Video
lazy from vdn.report import draw
lazy from vdn.report.film import Film


def add_parser(subparsers: Any) -> None:
    summary = "follow a library's models through a video"
    parser = subparsers.add_parser("track", help=summary, description=summary)
    parser.add_argument("library", metavar="LIB.vdn")
    parser.add_argument("video", metavar="VIDEO", help="a video file, a folder of frames, or a camera device's number")
    parser.add_argument("--json", action="store_true", help="print one JSON line for each frame")
    parser.add_argument("--overlay", metavar="FILE", help="draw the detections into a video: .mp4, .mov, .mkv or .avi")
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    arguments.add_camera(parser)
    arguments.add_place(parser)
    arguments.add_cell(parser)
    arguments.add_search(parser, cluster=False)


def run(args: argparse.Namespace) -> int:
    library, lens, options = load(args.library), arguments.camera_of(args), arguments.search_of(args)
    if lens is None:
        raise VdnError(
            "give --camera, --fov, or --focal with a number: `vdn match --focal auto` estimates it on a frame"
        )
    match.check_models(args, library)
    calibrated, place = lens if isinstance(lens, Camera) else None, arguments.place_of(args, library.unit)
    is_device = args.video.isdecimal() and len(args.video) < 4 and not os.path.exists(args.video)
    video = Video(int(args.video) if is_device else args.video, calibrated.size if calibrated else None)
    depths = arguments.depths_of(args, None if video.paths is None else len(video.paths))
    if args.overlay is not None:
        inputs = [args.library, args.video, args.camera, args.place, args.mask]
        check_outputs([args.overlay], filter(None, inputs))
        check_new(args.overlay, args.overwrite)

    tracker, said = None, set()
    with contextlib.nullcontext() if args.overlay is None else Film(args.overlay, video.rate) as film:
        for number, (frame, depth) in enumerate(with_depths(video, depths)):
            name = f"{video.name}, frame {number}"
            with naming(name):
                picture = read_picture(frame, calibrated, args.exif)
                if tracker is None:
                    camera = (lens if isinstance(lens, Camera) else lens(picture.shape[1::-1])).placed(place)
                    tracker = Tracker(library, camera, table=args.table, depth_scale=args.depth_scale, **options)
                result = tracker.update(picture, depth)
            for doubt in result.doubts:
                if (kind := re.sub(r"[\d.]+", "", doubt)) not in said:
                    said.add(kind)
                    say(f"warning: {name}: {doubt}")
            line = {"image": video.name if video.paths is None else str(frame), "frame": number}
            print(json.dumps(line | result.to_json()) if args.json else match.table(name, result), flush=True)
            if film:
                film.add(draw.overlay(picture, camera, library.solids, result))
    return 0
