// model.h: what the targets for declared models share.
#pragma once

#include "harness.h"

// Loads the bytes as a model file, and replays it on a small trace that has lost events.
void fuzz_model(const void *data, size_t size);
