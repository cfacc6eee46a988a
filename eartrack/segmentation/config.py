"""The SegNets that `eartrack train` can make. A model file stores its own beside its weights."""

from eartrack.networks.layers import SegNetConfig

# The thresholds gave the best pixel IoU on held-out photos.
SEGNETS = {
    "segnet": SegNetConfig(
        width=16, stages=4, skips=True, input_size=(48, 64), crop=1.6, threshold=0.6
    ),
    "ped-ced": SegNetConfig(width=8, skips=True, input_size=(320, 240), threshold=0.95),
}
