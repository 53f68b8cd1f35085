"""Pictures as PNG or SVG. The drawing modules load matplotlib, so import them on first use."""

from typing import Literal

ImageFormat = Literal["png", "svg"]
