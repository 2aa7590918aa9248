/* The HL7 files of samples/, which the build turns into C so that the demo needs no other file. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *name;
    const char *text;
} Sample;

/* In the order of their names. */
extern const Sample demo_samples[];
extern const size_t demo_sample_count;
