"""What a user can choose, the same in the window, on the command line and in the API."""

from dataclasses import dataclass
from numbers import Real
from os import PathLike
from pathlib import Path
from types import NoneType

from eartrack.core.errors import SettingsError

DEVICES = ("auto", "cpu", "cuda", "mps")
MODEL_SETTINGS = ("model", "head_model", "landmark_model", "mask_model")
SMALLEST_MIN_EAR = 8
MAX_PIXELS = 150_000_000
OVER_THE_LIMIT = f"over the limit of {MAX_PIXELS // 10**6} megapixels"
_KINDS: dict[str, tuple[tuple[type, ...], str]] = {
    "threshold": ((Real, NoneType), "0.5"),
    "min_ear": ((Real, NoneType), "32"),
    "smoothing": ((Real,), "0.5"),
    **dict.fromkeys(MODEL_SETTINGS, ((str, PathLike, NoneType), '"mine.safetensors"')),
}
"""What each setting may be, with an example."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    threshold: float | None = None
    """The lowest score that counts as an ear, from 0 to 1. None takes the model's own."""
    min_ear: float | None = None
    """The smallest ear to find, in pixels. None takes 24, and more in a picture beyond 4K."""
    smoothing: float = 0.5
    """From 0, which follows every twitch of the detector, to 1, which is steadiest."""
    mirrored: bool = False
    """The source shows a mirror image, as some selfie cameras do, so sides are swapped."""
    masks: bool = False
    """Give each ear a pixel mask."""
    exhaustive: bool = False
    """Scan every frame of a video in full, rather than follow known ears between scans."""
    device: str = "auto"
    model: Path | str | None = None
    """A detector from `eartrack train`, or "paper". None takes the default one."""
    head_model: Path | str | None = None
    """Head networks from `eartrack train`. None takes the default ones."""
    landmark_model: Path | str | None = None
    """A landmark network from `eartrack train`. None takes the default one."""
    mask_model: Path | str | None = None
    """A SegNet from `eartrack train`, or "ped-ced". None takes the one that refines detections.
    Naming one turns `masks` on."""

    def __post_init__(self) -> None:
        for name, (kind, example) in _KINDS.items():
            if not isinstance(value := getattr(self, name), kind):
                raise SettingsError(
                    f"{name} can't be {type(value).__name__}; use Settings({name}={example})"
                )
        for name in ("mirrored", "masks", "exhaustive"):
            if isinstance(getattr(self, name), str):  # Or "no" would count as true.
                raise SettingsError(f"{name} can't be str; use Settings({name}=True)")
        if self.mask_model:
            object.__setattr__(self, "masks", True)
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise SettingsError(f"the threshold must be from 0 to 1, not {self.threshold:g}")
        if self.min_ear is not None and not SMALLEST_MIN_EAR <= self.min_ear <= 10_000:
            raise SettingsError(
                f"the smallest ear must be from {SMALLEST_MIN_EAR} to 10000 px, "
                f"not {self.min_ear:g}"
            )
        if not 0 <= self.smoothing <= 1:
            raise SettingsError(f"smoothing must be from 0 to 1, not {self.smoothing:g}")
        if self.device not in DEVICES:
            raise SettingsError(f"no device {self.device!r}; use {', '.join(DEVICES)}")

    @property
    def model_files(self) -> list[Path]:
        """The user's own model files: inputs, which no output may replace."""
        return [Path(model) for name in MODEL_SETTINGS if (model := getattr(self, name))]

    def min_ear_for(self, width: int, height: int) -> float:
        """The smallest ear in force for a picture of this size."""
        return self.min_ear or max(24, round(min(width, height) / 90))

    def min_ear_alone_for(self, width: int, height: int) -> float:
        """The same for a scan for ears with no heads, which costs four times as much."""
        return self.min_ear or max(24, round(0.03 * min(width, height)))
