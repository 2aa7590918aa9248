/* Reads `Routes`, and checks each folder that they name. */
#pragma once

#include "config/keys.h"

/* `sketches` are those in use, and the format is known. */
void routing_read(const GPtrArray *sketches);
