/* The bodies that list messages or outcomes by their ids. See doc/link.md. */
#pragma once

#include "format/outcome.h"
#include "link/frame.h"

/* A message's lasting id, laid out as a ParcelId. */
typedef struct {
    char file[16];
    guint64 ordinal; /* big-endian */
} LinkId;

static inline Span span_of_link_id(const LinkId *id)
{
    return (Span){(const char *)id, sizeof *id};
}

/* Where a sender and a receiver stand. It starts zeroed. */
typedef struct {
    uint64_t count;
    char token[8]; /* random */
} Mark;

void put_mark(GString *out, const Mark *mark);
Mark get_mark(Fields *fields);

/* What a receiver makes of a packet's marks. These numbers travel. */
typedef enum {
    FOOTING_IN_STEP = 0,
    FOOTING_SENDER_BEHIND = 1,
    FOOTING_RECEIVER_BEHIND = 2, /* the packet is not stored */
} Footing;

/* A sentence for both logs, about either of the last two. */
const char *footing_explain(Footing footing);

#define MOST_IN_A_PACKET 10000

typedef struct {
    LinkId id;
    bool is_in_pieces; /* which went before; `content` is then empty */
    Span name;
    Span content;
} Item;

typedef struct {
    Mark previous; /* the last that the sender knows to be stored */
    Mark mark;
    Span format;
    GArray *items;
} Packet;

void packet_clear(Packet *packet);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Packet, packet_clear)

GString *packet_write(const Packet *packet);

/* The packet, which starts zeroed, points into the fields. */
bool packet_read(Fields fields, Packet *packet, GError **error) MUST_CHECK;

typedef struct {
    LinkId id;
    Outcome outcome; /* accepted, rejected, or "try later" to have it sent again */
} Tiding;

/* `last` is the id of the one before in this body, and starts zeroed. */
void tiding_write(GString *out, LinkId *last, LinkId id, const Outcome *outcome);

/* Of Tiding; NULL if any is faulty. */
GArray *tidings_read(Fields fields, GError **error);
