/* The HL7 files of samples/, which the build turns into C so that the demo needs no other file. */
#pragma once

#include "util/embedded.h"

/* In the order of their names. */
extern const Embedded demo_samples[];
