"""Everything that Overflight computes. It never imports Qt."""

import os

# Several dependencies report home when they are imported. Every way into them leads through this package first,
# and child processes inherit the setting.
os.environ.update(ORT_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1", HF_HUB_DISABLE_TELEMETRY="1")
