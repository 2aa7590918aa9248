/* Which client certificate each destination shows, and where it may skip checking the server's. */
#pragma once

#include "config/blocks.h"

/* `sketches` are those of the blocks that get messages, in order, already read. */
void certificates_read(const GPtrArray *sketches);
