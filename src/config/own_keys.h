/* Keys that belong to particular transports and sources, as the rows of those tables list them. */
#pragma once

#include "config/blocks.h"

/* Whether a row's `keys`, which may be NULL, have the key of that name. */
bool own_keys_have(const char *const *keys, const char *name);

/* Adds a finding for each line whose key is for another Type or Source than the block's. */
void own_keys_check(const Sketch *sketch);
