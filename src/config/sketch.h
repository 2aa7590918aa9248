/* From one block to its Destination. What is wrong goes to the findings of the sketch's settings.
 */
#pragma once

#include "config/blocks.h"

/* Its destination has the defaults, and is freed with it unless it has been taken. */
Sketch *sketch_new(Settings *settings, Trust trust);
void sketch_free(Sketch *sketch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sketch, sketch_free)

void destination_free(Destination *destination);
bool destination_is_inbox(const Destination *destination);

/* For the keys that have this flag. */
void sketch_apply_defaults(Sketch *sketch, KeyFlags owner);

/* Reads the block at `index`, with what carries over from those before it. */
void sketch_read(Sketch *sketch, const GPtrArray *blocks, unsigned index);

/* Checks what must be right even in a block that gets no messages. */
void sketch_check_unused(Sketch *sketch, const Block *block);

/* Only for a block that was read without a fault. */
void sketch_check_transport(const Sketch *sketch);
