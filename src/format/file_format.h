/* The FILE entry of the format table: any bytes, and the whole file is one message. */
#pragma once

#include "format/format.h"

extern const Format file_format;
