/* The JSONL entry of the format table: one JSON value on each line. A message's text is its line
 * in UTF-8, without the blanks around it, and ends in LF. */
#pragma once

#include "format/format.h"

extern const Format jsonl_format;
