"""The viewer's server."""

from bench.traces import BUSY, recorded, reference
from bench.viewer import PIXELS, ViewerCase, first_picture, listing, zooming

HUGE = recorded("actors100m", "actors", "47060000")

CASES = [
    *(ViewerCase("view-first-picture", trace, first_picture) for trace in (BUSY, HUGE)),
    *(ViewerCase("view-density", trace, zooming("density", buckets=PIXELS)) for trace in (BUSY, HUGE)),
    ViewerCase("view-threads", BUSY, zooming("slices", "threads")),
    ViewerCase("view-resources", BUSY, zooming("slices", "resources")),
    ViewerCase("view-wakeups", BUSY, zooming("arrows", "threads", layer="wakeups")),
    ViewerCase("view-listing", reference("tracecompass/many-threads"), listing),
]
