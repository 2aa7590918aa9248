/* The keys that check, translate and route messages, taken together. */
#pragma once

#include "config/keys.h"

/* Fills in the treatment, and lists what is wrong with it. `sketches` are those in use. */
void treating_read(const GPtrArray *sketches);
void treating_clear(Treatment *treatment);
