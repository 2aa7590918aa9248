/* The files of page/, which the build turns into C. They hold no data, so anyone may have them. */
#pragma once

#include "util/embedded.h"

extern const Embedded page_files[];
