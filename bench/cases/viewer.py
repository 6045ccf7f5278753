"""The viewer's server."""

from bench.traces import BUSY, HUGE_ACTORS, KERNEL, reference
from bench.viewer import PIXELS, ViewerCase, first_picture, listing, zooming

CASES = [
    *(ViewerCase("view-first-picture", trace, first_picture) for trace in (BUSY, HUGE_ACTORS)),
    *(ViewerCase("view-density", trace, zooming("density", buckets=PIXELS)) for trace in (BUSY, HUGE_ACTORS)),
    ViewerCase("view-threads", BUSY, zooming("slices", "threads")),
    ViewerCase("view-resources", BUSY, zooming("slices", "resources")),
    *(
        ViewerCase("view-wakeups", trace, zooming("arrows", "threads", layer="wakeups"))
        for trace in (BUSY, KERNEL)
    ),
    ViewerCase("view-listing", reference("tracecompass/many-threads"), listing),
]
