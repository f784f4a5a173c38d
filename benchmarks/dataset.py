"""What the scorer and the peer read of a BOP data set. Neither relies on vdn, which they judge."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import trimesh


def read(path: Path) -> dict[int, Any]:
    """A JSON file that is keyed by image or object id."""
    return {int(key): value for key, value in json.loads(path.read_text()).items()}


def scenes(dataset: Path) -> list[Path]:
    return sorted((dataset / "test").iterdir())


def picture_path(scene: Path, image: int) -> Path:
    return next(path for folder in ("rgb", "gray") for path in (scene / folder).glob(f"{image:06d}.*"))


def model_path(dataset: Path, obj_id: int) -> Path:
    return dataset / "models" / f"obj_{obj_id:06d}.ply"


def symmetries(info: dict[str, Any]) -> np.ndarray:
    """The motions (s, 4, 4) of an entry of models_info.json, identity first; continuous ones in steps of 1°."""
    group = [np.eye(4), *(np.reshape(m, (4, 4)) for m in info.get("symmetries_discrete", []))]
    for spin in info.get("symmetries_continuous", []):
        turns = [
            trimesh.transformations.rotation_matrix(a, spin["axis"], spin["offset"]) for a in np.radians(range(360))
        ]
        group = [turn @ motion for turn in turns for motion in group]
    return np.array(group)
