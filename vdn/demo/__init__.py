"""Files to try vdn on: a few models in millimetres, a rendered picture of them, and its camera."""

from pathlib import Path

MODELS = Path(__file__).with_name("models")
PICTURE = Path(__file__).with_name("scene.jpg")
CAMERA = Path(__file__).with_name("camera.yaml")
