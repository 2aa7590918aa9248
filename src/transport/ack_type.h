/* The table behind `Ack Type`. */
#pragma once

#include "transport/transport.h"

/* The rows in turn, the default first; NULL past the last. */
const AckType *ack_type_at(size_t index);
const char *ack_type_name_at(size_t index);
