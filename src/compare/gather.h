// gather.h: reads a recording into a digest.
#pragma once

#include "compare/gatherer.h"

// Fills a zeroed digest. A filter chooses requests, and then only what goes request by request is measured.
SXT_MUST_USE struct sxt_error *sxt_gather_digest(const struct sxt_query *query,
                                                 const struct sxt_digest_options *options,
                                                 struct sxt_digest *digest);
