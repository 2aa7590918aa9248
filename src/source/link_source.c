#include "source/link_source.h"

#include "link/switchboard.h"
#include "listen/loop.h"
#include "source/link_receiver.h"
#include "transport/link_dial.h"

#include <poll.h>
#include <sys/eventfd.h>

/* Being called */

typedef struct {
    Extension extension;
    Door *door;
    GQueue visits;
} Listener;

typedef struct {
    GList link;
    Listener *listener;
    char *site;
    Channel *channel;
    Receiver *receiver;
    bool is_working;
    bool has_news;
} Visit;

static void visit_free(Visit *visit)
{
    g_queue_unlink(&visit->listener->visits, &visit->link);
    channel_watch(visit->channel, NULL, NULL);
    channel_unref(visit->channel);
    receiver_free(visit->receiver);
    g_free(visit->site);
    g_free(visit);
}

static void work(void *visit)
{
    receiver_work(((Visit *)visit)->receiver);
}

static void attend(void *data);

static void end_work(void *data)
{
    Visit *visit = data;
    visit->is_working = false;
    if (visit->has_news)
        attend(visit);
    else if (channel_has_ended(visit->channel, NULL))
        visit_free(visit);
}

static void attend(void *data)
{
    Visit *visit = data;
    visit->has_news = visit->is_working;
    if (visit->is_working)
        return;
    visit->is_working = true;
    door_run(visit->listener->door, work, end_work, visit);
}

/* A site that calls again has given up its last call, though that may look alive from here. */
static void ring(Extension *extension, Channel *channel, const char *site)
{
    Listener *listener = (Listener *)extension;
    for (const GList *link = listener->visits.head; link; link = link->next)
        if (g_str_equal(((Visit *)link->data)->site, site))
            channel_refuse(((Visit *)link->data)->channel, VERDICT_TRY_LATER, SUPERSEDED);
    Visit *visit = g_new(Visit, 1);
    *visit = (Visit){{.data = visit},
                     listener,
                     g_strdup(site),
                     channel_ref(channel),
                     .receiver = receiver_new(listener->door, channel, site)};
    g_queue_push_tail_link(&listener->visits, &visit->link);
    channel_watch(channel, attend, visit);
}

static void *open_listener(Door *door, GError **error)
{
    const SourceOptions *options = door_options(door);
    Listener *listener = g_new(Listener, 1);
    *listener = (Listener){{receiver_hello(options), .ring = ring}, door, G_QUEUE_INIT};
    if (!switchboard_join(&listener->extension, &options->access, door_log(door), error))
        g_clear_pointer(&listener, g_free);
    return listener;
}

static void attend_all(void *listener)
{
    for (const GList *link = ((Listener *)listener)->visits.head; link; link = link->next)
        attend(link->data);
}

static void close_listener(void *data)
{
    Listener *listener = data;
    while (listener->visits.head)
        visit_free(listener->visits.head->data);
    switchboard_leave(&listener->extension);
    g_free(listener);
}

/* Dialling */

static Dialling dialling_of(const SourceOptions *options)
{
    Dialling dialling = {options->url, options->line, receiver_hello(options)};
    dialling.hello.site = span_of(options->access.user_id);
    dialling.hello.password = span_of(options->access.password);
    return dialling;
}

typedef struct {
    Channel *channel;
    int signal;
} Watch;

static void give_signal(void *watch)
{
    eventfd_write(((Watch *)watch)->signal, 1);
}

static void begin_watch(void *watch)
{
    channel_watch(((Watch *)watch)->channel, give_signal, watch);
}

/* A call by the schedule ends when the sender has nothing more, or nothing moves for Timeout. */
static void converse(Door *door, const Watch *watch, Outcome *failure)
{
    const SourceOptions *options = door_options(door);
    bool stays = !options->has_schedule && !door_is_for_one_run(door);
    Channel *channel = watch->channel;
    g_autoptr(Receiver) receiver = receiver_new(door, channel, "");
    for (bool is_in = false; !*door_is_closing(door);) {
        eventfd_t count;
        eventfd_read(watch->signal, &count);
        bool has_ended = channel_has_ended(channel, NULL);
        if (!is_in && !has_ended && channel_is_greeted(channel)) {
            is_in = true;
            door_note_success(door);
        }
        receiver_work(receiver);
        if (!stays && (receiver_is_done(receiver) || channel_has(channel, KINDS(FRAME_IDLE))))
            return;
        if (has_ended) {
            if (!stays || !channel_deserves_another(channel))
                channel_has_ended(channel, failure);
            return;
        }
        int64_t left = channel_moved_at(channel) + options->line->timeout - g_get_monotonic_time();
        bool may_leave = !stays && is_in;
        if (may_leave && left <= 0)
            return;
        poll(&(struct pollfd){.fd = watch->signal, .events = POLLIN}, 1,
             may_leave ? (int)(left / MILLISECOND) + 1 : -1);
    }
}

static void call(Door *door, Outcome *failure)
{
    g_autoptr(GError) error = NULL;
    Watch watch = {.signal = door_signal(door)};
    if (watch.signal < 0)
        fail_errno(&error, "cannot call the other site");
    if (error || !loop_hold(&error)) {
        outcome_set(failure, VERDICT_TRY_LATER, "%s", error->message);
        return;
    }
    Dialling dialling = dialling_of(door_options(door));
    g_autoptr(Channel) channel = watch.channel =
        link_dial(&dialling, door_is_closing(door), failure);
    if (channel) {
        loop_run(begin_watch, &watch);
        converse(door, &watch, failure);
        channel_hang_up(channel);
    }
    loop_release();
}

static bool check(const SourceOptions *options, const char **key, GError **error)
{
    *key = "Reply";
    if (options->reply_from_destination)
        return fail(error, "the link always brings the destination's reply home; remove Reply");
    Dialling dialling = dialling_of(options);
    if (!*options->access.address)
        return link_check_dialling(&dialling, "Source URL", key, error);
    return switchboard_check(&options->access, key, error);
}

static char *place(const SourceOptions *options)
{
    return link_place(*options->url ? options->url : options->access.address,
                      options->access.user_id);
}

static Contact contact(const SourceOptions *options)
{
    return link_contact(dialling_of(options));
}

const Source link_source = {
    .name = "SMM",
    .gives_lasting_ids = true,
    .default_time = "every 1s",
    .check = check,
    .place = place,
    .open = open_listener,
    .resume = attend_all,
    .close = close_listener,
    .hear = attend_all,
    .poll = call,
    .contact = contact,
};
