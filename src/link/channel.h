/* One connection of the link, whoever dialled it and whoever sends. It lives on the listeners'
 * loop, where it cuts frames, shows the peer that its bytes arrive, and notices a dead line; so an
 * idle one costs no thread. Unless a function says otherwise, any thread may call it. */
#pragma once

#include "format/outcome.h"
#include "link/hello.h"
#include "listen/wire.h"

#include <stdatomic.h>

/* Progress shows only when a TLS record is whole, so records are kept short for slow lines. */
#define LONGEST_RECORD 4096

typedef struct Channel Channel;

/* For one that was called. Both run on the loop. */
typedef struct {
    void (*greeted)(void *data, const Hello *hello); /* must greet back, or refuse */
    void (*gone)(void *data);                        /* its socket is closed */
    void *data;
} ChannelHost;

/* On the loop, as wire_new() and wire_new_carried(). */
Channel *channel_answer(int fd, SSL *tls, ChannelHost host);
Channel *channel_of_call(int fd, WireCarrier carrier, const Hello *own);

/* On the loop. */
void channel_greet(Channel *channel, const Hello *own);

/* On the loop: has `news` called there when a frame has come or the channel has ended. */
void channel_watch(Channel *channel, void (*news)(void *data), void *data);

/* On the loop: closes the socket now, and drops the frames that were not taken. */
void channel_close(Channel *channel);

/* Not on the loop: the same, once a refusal has had a moment to reach the peer. */
void channel_hang_up(Channel *channel);

/* The last reference may go only once it is closed. */
Channel *channel_ref(Channel *channel);
void channel_unref(Channel *channel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Channel, channel_unref)

/* Never blocks. If no byte follows an ASK within Timeout, the channel ends. */
void channel_send(Channel *channel, FrameKind kind, Span body);
void channel_send_number(Channel *channel, FrameKind kind, uint64_t number);

/* The first frame of one of these kinds that has come, or NULL. */
LinkFrame *channel_take(Channel *channel, const char *kinds);
bool channel_has(Channel *channel, const char *kinds);

/* Not on the loop. NULL once it has ended or is cancelled, or at a time on the monotonic clock. */
LinkFrame *channel_await(Channel *channel, const char *kinds, int64_t until,
                         const atomic_bool *cancelled);

/* When bytes last came that show work going on. */
int64_t channel_moved_at(Channel *channel);
bool channel_is_greeted(Channel *channel);

/* Ends it, and tells the peer why. The first ending stands. */
void channel_refuse(Channel *channel, Verdict verdict, const char *cause);

/* Ends it without a word, as "try later". */
void channel_abandon(Channel *channel, const char *cause);

/* If it has ended, sets `failure`, which may be NULL. */
bool channel_has_ended(Channel *channel, Outcome *failure);

/* Whether it ended by a refusal from either end. */
bool channel_was_refused(Channel *channel);

/* Notes that it has done some good. If such a one breaks, a new one is worth trying at once. */
void channel_prove(Channel *channel);
bool channel_deserves_another(Channel *channel);
