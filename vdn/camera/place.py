"""A camera's place in the world."""

from numpy.typing import ArrayLike

from polyhedra import UNITS
from vdn.camera import place_files, syntax
from vdn.camera.place_files import LIBRARY_UNIT
from vdn.errors import CameraError, VdnError
from vdn.pose.transform import Pose
from vdn.support.files import PathLike, naming, read_bytes


class Place:
    """The rigid motion between a camera's frame (OpenCV's) and the world's, in one direction or the other.

    `camera_to_world` takes a point of the camera's frame to the world's, so its `t` is the camera's position.
    `world_to_camera` is its inverse. Give either, as a `Pose` or a 4×4 matrix. `unit` is that of its lengths, or
    "library" for whichever the library has. Places are immutable.

    >>> looking_down = vdn.Pose([[1, 0, 0], [0, -1, 0], [0, 0, -1]], (0, 0, 600))
    >>> vdn.Place(camera_to_world=looking_down, unit="mm").world_to_camera.apply([0, 0, 100]).tolist()
    [0.0, 0.0, 500.0]
    """

    def __init__(
        self,
        *,
        camera_to_world: Pose | ArrayLike | None = None,
        world_to_camera: Pose | ArrayLike | None = None,
        unit: str,
    ) -> None:
        given = [motion for motion in (camera_to_world, world_to_camera) if motion is not None]
        if len(given) != 1:
            raise CameraError("a place takes either camera_to_world or world_to_camera")
        try:
            motion = Pose.of(given[0].matrix if isinstance(given[0], Pose) else given[0])  # a Pose may not be rigid
        except VdnError as cause:
            raise CameraError(str(cause)) from None
        self._motion = motion if world_to_camera is None else motion.inv()
        self._unit = place_files.checked_unit(unit)

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        direction: str | None = None,
        unit: str | None = None,
        quaternion: str | None = None,
        picture: int | None = None,
    ) -> Place:
        """Read a 4×4 matrix, `rvec` and `tvec`, a position and a quaternion, or BOP's `scene_camera.json`.

        `direction` ("camera_to_world" or "world_to_camera"), `unit` and `quaternion` ("xyzw" or "wxyz") supply what a
        file leaves out: none is guessed. `picture` chooses among a BOP file's.

        >>> placed = camera.placed(vdn.Place.load("left_place.yaml"))
        """
        data = read_bytes(path, syntax.MAX_FILE_BYTES, CameraError)
        with naming(path):
            document = place_files.of_picture(syntax.parse(data), picture)
            return cls(**place_files.interpret(document, direction, unit, quaternion))

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write it as YAML, or as JSON to a `.json` file, with its direction and its unit.

        >>> vdn.Place.load("left_place.yaml").save("left_place.json")
        """
        syntax.save(path, {"unit": self._unit, "camera_to_world": self._motion.matrix.tolist()}, overwrite)

    @property
    def unit(self) -> str:
        return self._unit

    @property
    def camera_to_world(self) -> Pose:
        return Pose(self._motion.R, self._motion.t)

    @property
    def world_to_camera(self) -> Pose:
        return self._motion.inv()

    def in_unit(self, unit: str | None) -> Place:
        """The same place, with lengths in a library's `unit`.

        >>> looking_down = vdn.Pose([[1, 0, 0], [0, -1, 0], [0, 0, -1]], (0, 0, 0.5))
        >>> vdn.Place(camera_to_world=looking_down, unit="m").in_unit("mm").camera_to_world.t.tolist()
        [0.0, 0.0, 500.0]
        """
        if self._unit == LIBRARY_UNIT:
            return self
        if unit is None:
            raise CameraError(
                f"the camera's place is in {self._unit}, but the library has no unit: compile it with --unit"
            )
        scale = UNITS[self._unit] / UNITS[unit]
        return Place(camera_to_world=Pose(self._motion.R, scale * self._motion.t), unit=unit)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and (self._motion, self._unit) == (other._motion, other._unit)

    def __hash__(self) -> int:
        return hash((*self._motion.t, self._unit))

    def __repr__(self) -> str:
        return f"Place(camera_to_world={self._motion}, unit={self._unit!r})"
