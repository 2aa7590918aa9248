/* What channel.c, for any thread, and pump.c, on the loop, share. */
#pragma once

#include "link/channel.h"
#include "listen/allowance.h"

struct Channel {
    GMutex lock;
    GCond changed;
    GQueue frames;
    size_t queued; /* the memory that they hold */
    GString *outgoing;
    bool is_posted;
    int64_t moved_at;
    int64_t asked_at; /* 0 unless an answer is due */
    bool is_greeted;
    bool is_proven;
    Outcome ending;
    bool was_refused;
    bool is_parting; /* a refusal is on its way */
    bool is_closed;

    /* The loop's own. */
    Wire *wire;
    struct event *timer;
    ChannelHost host;
    void (*news)(void *data);
    void *news_data;
    GString *partial;
    Allowance allowance;
    bool sends;
    bool is_reading;
    int64_t timeout;
    int64_t peer_timeout;
    int64_t opened_at;
    int64_t heard_at;
    int64_t silent_since; /* it has written nothing, with a frame on its way in */
    int64_t parted_at;
};

static inline size_t weight_of(const LinkFrame *frame)
{
    return sizeof *frame + sizeof(GList) + frame->body->allocated_len;
}

/* With the lock held. */
void channel_end(Channel *channel, Verdict verdict, Span cause, bool is_refusal);

/* On the loop. */
void channel_pump(Channel *channel);
