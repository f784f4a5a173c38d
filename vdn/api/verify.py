"""`Library.verify` and `Library.verify_together`: is a good part of this model in this place?

The expected part is fitted and checked on the pictures themselves. A search around the place, with the whole library,
only proposes what else may be there.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vdn.api.expected import Surroundings, centred_in_front, surroundings
from vdn.camera import Camera
from vdn.errors import CameraError, VdnError
from vdn.inspection.checks import check, is_present
from vdn.inspection.fit import Fit, fit_part
from vdn.inspection.observation import share_of
from vdn.inspection.results import Inspection
from vdn.inspection.tolerances import Tolerances
from vdn.inspection.vacancy import is_vacant
from vdn.network.arrays import Frozen
from vdn.picture.view import View
from vdn.pose.transform import Pose
from vdn.search.seeds import uncentred

DECIDED = 0.9  # probability
LEAST_FRAMED = 0.7  # of the part's edges, in the best of the pictures
MOST_RIVALS = 3  # that are checked


def verify(
    network: Frozen,
    pictures: Sequence[np.ndarray],
    cameras: Sequence[Camera],
    model: str,
    pose: Pose,
    tolerances: Tolerances | None,
) -> Inspection:
    """`pose` leads to the first camera's frame, and the search is in its picture."""
    if not isinstance(tolerances := tolerances or Tolerances(), Tolerances):
        raise VdnError(f"tolerances must be a vdn.Tolerances, not {type(tolerances).__name__}")
    number, places = network.solid_number(model), places_from_first(cameras, network.labels["unit"])
    expected = [centred_in_front(network, number, place @ pose) for place in places][0]
    around = surroundings(network, pictures[0], cameras[0], model, pose)
    others = zip(pictures[1:], cameras[1:], places[1:], strict=True)
    views = [around.view, *(replace(View.of(picture, camera), place=place.matrix) for picture, camera, place in others)]

    fit = fit_part(network, number, views, expected, around.hints)
    solid = network.solid(number)
    blank = Inspection("undecided", "", around.found, around.edges, model, pose, pose, solid.unit)
    if max(share_of(seen.pieces, seen.framed) for seen in fit.observations) < LEAST_FRAMED:
        return replace(blank, reason="too much of the place is outside the picture")
    if not is_present(fit):
        return _without_the_part(blank, fit, around)

    checked = replace(blank, pose=uncentred(network, number, fit.pose), **check(fit, tolerances)._asdict())
    return _with_the_part(checked, _sound_rival(network, views, around), around)


def places_from_first(cameras: Sequence[Camera], unit: str | None) -> list[Pose]:
    """The motion from the first camera's frame to that of each."""
    if len(cameras) == 1:
        return [Pose.of(np.eye(4))]
    places = [camera.place.in_unit(unit) for camera in cameras if camera.place]
    if len(places) < len(cameras):
        number = [bool(camera.place) for camera in cameras].index(False) + 1
        raise CameraError(f"camera {number} has no place, which views that are verified together need")
    return [place.world_to_camera @ places[0].camera_to_world for place in places]


def _without_the_part(blank: Inspection, fit: Fit, around: Surroundings) -> Inspection:
    if around.other >= DECIDED:
        return replace(blank, verdict="other", reason=_other(blank))
    if all(map(is_vacant, fit.observations)) and around.right < 1 - DECIDED:
        reason = f"the edges of {blank.model} are missing, and no other part is there"
        return replace(blank, verdict="nothing", reason=reason, found=None)
    if around.right + around.other > 1 - DECIDED:
        chances = f"the chance of {blank.model} is {around.right:.2f}, and of another part {around.other:.2f}"
        return replace(blank, reason=f"too little of its outline shows: {chances}")
    return replace(blank, reason="something is there, but no part of the library", found=None)


def _with_the_part(checked: Inspection, rival: str | None, around: Surroundings) -> Inspection:
    """A `rival` is another part or pose that passes the checks too."""
    if rival and checked.faults and around.other >= DECIDED:
        return replace(checked, verdict="other", reason=_other(checked))
    if checked.faults:
        return replace(checked, verdict="faulty", reason="; ".join(checked.faults))
    if rival:
        name = f"{rival} in another pose" if rival == checked.model else rival
        checked = replace(checked, doubts=(*checked.doubts, f"{name} fits the picture too"))
    if checked.doubts:
        return replace(checked, reason="; ".join(checked.doubts))
    return replace(checked, verdict="right", reason=f"{checked.model} is in place, and all that was checked holds")


def _other(inspection: Inspection) -> str:
    assert inspection.found is not None
    return f"{inspection.found.model} is there" + " in another pose" * (inspection.found.model == inspection.model)


def _sound_rival(network: Frozen, views: Sequence[View], around: Surroundings) -> str | None:
    """The name of the likeliest other part, or other pose, in which no fault can be found."""
    if around.other <= 1 - DECIDED:
        return None
    for rival in around.rivals[:MOST_RIVALS]:
        fit = fit_part(network, rival.solid, views, rival.pose)
        if is_present(fit) and not check(fit, Tolerances(shift=np.inf, angle=np.inf)).faults:
            return network.solid(rival.solid).name
    return None
