/* From one block to its Destination. What is wrong goes to the findings of the draft's settings. */
#pragma once

#include "config/blocks.h"

/* Its destination has the defaults, and is freed with it unless it has been taken. */
Draft *draft_new(Settings *settings, Trust trust);
void draft_free(Draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)

void destination_free(Destination *destination);

/* For the keys that have this flag. */
void draft_apply_defaults(Draft *draft, KeyFlags owner);

/* Reads the block at `index`, with what carries over from those before it. */
void draft_read(Draft *draft, const GPtrArray *blocks, unsigned index);

/* Checks what must be right even in a block that gets no messages. */
void draft_check_unused(Draft *draft, const Block *block);

/* Only for a block that was read without a fault. */
void draft_check_transport(const Draft *draft);
