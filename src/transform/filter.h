/* The RXA filter: which destination gets which doses of a message. */
#pragma once

#include "transport/transport.h"

/* Starts zeroed. */
typedef struct {
    const Message *message;
    GPtrArray *owners; /* for each segment, its Destination, or NULL if it is for all */
} Filter;

/* `text` is the message's, in UTF-8. The message must outlive the filter. */
void filter_open(Filter *filter, const GPtrArray *destinations, const Message *message, Span text);
void filter_clear(Filter *filter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Filter, filter_clear)

/* The message without the doses that others own; NULL if that destination owns none. */
Message *filter_part(const Filter *filter, const Destination *destination);
