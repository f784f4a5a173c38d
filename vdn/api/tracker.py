"""Parts in a video: each is followed from frame to frame, and now and then a frame is searched."""

import itertools
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from vdn.api import cell
from vdn.api.find import decoded, new_search, reported
from vdn.api.warm import warm_up
from vdn.camera import Camera
from vdn.errors import PictureError, VdnError
from vdn.picture.decode import Source
from vdn.picture.ranges import read_depth
from vdn.picture.video import Video
from vdn.picture.view import View
from vdn.report.detections import Reporter
from vdn.report.results import Detection, Result, Stats
from vdn.score.compete import Verdict
from vdn.score.hypothesis import Hypothesis
from vdn.search.control import Search
from vdn.search.doubts import focal_doubts
from vdn.search.options import Options
from vdn.search.seeds import centred
from vdn.search.together import Together
from vdn.support.files import PathLike
from vdn.tracking.follow import Expectant, Following, followed, has_slipped, judged_in, take_as_usual, without_segments
from vdn.tracking.tracks import Track, identified
from vdn.tracking.watch import Thumbnail, Watch
lazy from vdn.api.library import Library

FADES = 0.2  # log odds by which a part's usual ones may fall in a frame


def track(
    library: Library,
    frames: PathLike | int | Iterable[Source],
    camera: Camera,
    *,
    depths: Iterable[Source | None] | None = None,
    **options: Any,
) -> Iterator[Result]:
    """A result for each frame of a video file, a folder, a camera device's number, or any paths or arrays.

    `depths` has one for each frame. `options` are those of a `Tracker`.

    >>> [len(result.detections) for result in vdn.track(library, ["left.png", "left.png"], left)]
    [2, 2]
    """
    tracker = Tracker(library, camera, **options)
    pictures = Video(frames, camera.size) if isinstance(frames, str | os.PathLike | int) else frames
    return itertools.starmap(tracker.update, cell.with_depths(pictures, depths))


@dataclass(frozen=True)
class SteadyReporter(Reporter):
    """Of a known part's symmetric poses, it reports the nearest to the one that was expected."""

    known: Mapping[Hypothesis, Track] = field(default_factory=dict)

    def winner(self, verdict: Verdict[Hypothesis], others: Sequence[Hypothesis] = ()) -> Detection:
        track = self.known.get(verdict.winner)
        return Reporter.winner(replace(self, reference=track.expected[:, :3]) if track else self, verdict, others)


class Tracker:
    """Give it the frames of one camera in order. The options are `Library.match`'s, less `focal` and `explain`.

    >>> tracker = vdn.Tracker(library, left)
    >>> sorted(found.id for found in tracker.update("left.png").detections)
    [0, 1]
    """

    def __init__(
        self,
        library: Library,
        camera: Camera,
        *,
        table: cell.Plane = False,
        depth_scale: float | None = None,
        **options: Any,
    ) -> None:
        self._network, self._camera, self._depth_scale = library.frozen, camera, depth_scale
        self._options = Options(**options)
        if self._options.focal == "auto" or self._options.explain or self._options.extension:
            raise VdnError("a focal length is estimated, and a search explained or extended, on one picture: use match")
        self._table = cell.table_of(self._network, table, [getattr(camera, "place", None)])
        self._tracks: list[Track] = []
        self._ids, self._watch = itertools.count(), Watch()
        self._shape: tuple[int, ...] | None = None
        warm_up(self._network)

    def update(self, frame: Source, depth: Source | None = None) -> Result:
        """The parts that show in the next frame, each with its `id`."""
        picture, network = decoded(frame, self._camera), self._network
        if self._shape not in (None, picture.shape[:2]):
            raise PictureError("the frame is {1}×{0}, unlike those before it".format(*picture.shape))
        ranges = None if depth is None else read_depth(depth, self._depth_scale, network.labels["unit"], picture.shape)
        started, plain = time.perf_counter(), new_search(network, picture, self._camera, self._options)
        view = cell.in_cell(network, plain.view, ranges)
        now = Thumbnail.of(view)
        search = self._search(plain, view, now)
        if in_cell := self._table is not None or ranges is not None:
            blank, [seen] = cell.searched(Together([search], self._table), started)
        else:
            verdicts, work, cut_short = search.run(started=started)
            blank = Result([], 0.0, network.labels["unit"], Stats(**work), cut_short)
            seen = cell.Seen(verdicts, lambda *_: {})
        result = self._reported(search, seen, blank, now, polishes=not in_cell)
        self._shape = picture.shape[:2]
        return replace(result, seconds=time.perf_counter() - started)

    def _search(self, plain: Search, view: View, now: Thumbnail) -> Search:
        """Follow each part. If all hold and nothing else is due, that is all; otherwise they seed a whole search."""
        judge = Expectant(self._network, plain.judge.weights, [(track, track.expected) for track in self._tracks])
        bare, shown = without_segments(view), [track for track in self._tracks if not track.missed]
        tried = [followed(judge, bare, track, now) for track in shown]
        best = [poses[0] for poses in tried]
        is_due = self._watch.is_due(now, [found.box for found in best], len(shown) < max(len(self._tracks), 1))
        if is_due or any(map(has_slipped, shown, best, strict=True)):
            search = Search(judge, view, self._options, plain.threads)
            tried += [followed(judge, bare, track, now) for track in self._tracks if track.missed]
            search.hypotheses += [judged_in(judge, view, poses[0]) for poses in tried]
        else:
            search = Following(judge, bare, self._options, plain.threads)
            search.hypotheses, search.narrowing = best, plain.narrowing
            for track, found in zip(shown, best, strict=True):
                track.usual = max(track.usual - FADES, found.log_odds)
        search.work["verifications"] += sum(map(len, tried))
        return search

    def _reported(self, search: Search, seen: cell.Seen, blank: Result, now: Thumbnail, polishes: bool) -> Result:
        """Report the verdicts under their identities, and bring the tracks up to date."""
        pixels, searched, least = search.view.full.pixels, not isinstance(search, Following), self._options.min_score
        winners = [verdict.winner for verdict in seen.verdicts if verdict.score >= least]
        known, shown = identified(self._tracks, winners, pixels.camera), list[Track]()

        def described(detection: Detection, found: Hypothesis) -> dict[str, Any]:
            steady = found.changed(pose=centred(self._network, found.solid, detection.pose))
            if (track := known.get(found)) is None:
                self._tracks.append(track := Track(next(self._ids), steady, now))
            if searched:
                track.note_search(found.log_odds, detection.score)
            track.move_to(steady, now)
            shown.append(track)
            return seen.described(detection, found) | {"id": track.id, "score": min(detection.score, track.ceiling)}

        before = {track for track in self._tracks if not track.missed}
        reporter = SteadyReporter(search.judge, search.view, self._options, polishes=polishes, known=known)
        result = reported(search, reporter, seen.verdicts, blank, None, described)
        for track in self._tracks:
            track.missed += track not in shown
        self._tracks = [track for track in self._tracks if not track.is_gone(pixels.camera, pixels.image.shape)]
        if searched:
            take_as_usual(search, shown)
            self._watch.note_search(now, [track.seen.box for track in shown], not before.issuperset(shown))
        doubts = result.doubts + (focal_doubts(reporter.fits, self._camera.K[0, 0]) if searched else [])
        return replace(result, detections=sorted(result.detections, key=lambda found: -found.score), doubts=doubts)
