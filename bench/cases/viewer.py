"""The viewer's server."""

from bench.traces import BUSY, HUGE_ACTORS, reference
from bench.viewer import PIXELS, ViewerCase, first_picture, listing, zooming

CASES = [
    *(ViewerCase("view-first-picture", trace, first_picture) for trace in (BUSY, HUGE_ACTORS)),
    *(ViewerCase("view-density", trace, zooming("density", buckets=PIXELS)) for trace in (BUSY, HUGE_ACTORS)),
    ViewerCase("view-threads", BUSY, zooming("slices", "threads")),
    ViewerCase("view-resources", BUSY, zooming("slices", "resources")),
    ViewerCase("view-wakeups", BUSY, zooming("arrows", "threads", layer="wakeups")),
    ViewerCase("view-listing", reference("tracecompass/many-threads"), listing),
]
