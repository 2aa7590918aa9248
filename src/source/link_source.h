/* `Source: SMM`: the receiving end of the link. */
#pragma once

#include "source/source.h"

extern const Source link_source;
