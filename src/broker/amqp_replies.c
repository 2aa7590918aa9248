#include "broker/amqp_replies.h"

#include "broker/dead_letters.h"
#include "format/hl7_format.h"
#include "transport/acknowledgement.h"
#include "transport/document_reply.h"
#include "transport/parcel.h"
#include "tray/tray.h"
#include "util/digest.h"
#include "util/stamp.h"

#include <inttypes.h>

#define ORIGIN_BOOKMARK "amqp origin"

/* The first packet in a queue that takes the place of another. What was published before the parcel
 * that it names would be answered to the old one. */
#define HEADER_NEW_QUEUE "smm-new-queue"
#define QUEUE_IS_NEW "the reply queue is new, as the broker has lost it or this folder was copied"

enum {
    PREFETCH = 1000,
    NAME_BYTES = 16,
    DESTINATION_BYTES = 4,
};

/* The ending tells how to judge a reply from another program, even after a restart. */
CorrelationId correlation_id_of(const Parcel *parcel, const Destination *destination)
{
    CorrelationId id;
    char which[2 * DESTINATION_BYTES + 2] = "";
    if (*destination->name) {
        Digest digest = digest_of(span_of(NULL), span_of(destination->name));
        text_put_hex(stpcpy(which, "-"), digest.bytes, DESTINATION_BYTES);
    }
    char *end = text_put_hex(id.text, parcel->file.bytes, sizeof parcel->file.bytes);
    g_snprintf(end, sizeof id.text - (size_t)(end - id.text), "-%" PRIu64 "%s%s", parcel->ordinal,
               which, parcel->message->format->ending);
    return id;
}

static bool read_id(const char *text, ParcelId *id)
{
    for (size_t i = 0; i < sizeof id->file.bytes; i++, text += 2) {
        if (!g_ascii_isxdigit(text[0]) || !g_ascii_isxdigit(text[1]))
            return false;
        id->file.bytes[i] =
            (uint8_t)(g_ascii_xdigit_value(text[0]) * 16 + g_ascii_xdigit_value(text[1]));
    }
    if (*text != '-')
        return false;
    guint64 ordinal = g_ascii_strtoull(text + 1, NULL, 10);
    id->ordinal = GUINT64_TO_BE(ordinal);
    return true;
}

static bool read_origin(const char *folder, GString *origin, bool *is_new, GError **error)
{
    static GMutex lock;
    g_autoptr(GMutexLocker) held G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    g_autoptr(Tray) tray = tray_hold(folder);
    if (!tray_read_bookmark(tray, span_of(ORIGIN_BOOKMARK), origin, error))
        return false;
    *is_new = origin->len == 0;
    if (!*is_new)
        return true;
    g_autofree char *random = g_uuid_string_random();
    Bookmark mark = {span_of(ORIGIN_BOOKMARK), span_of_string(g_string_assign(origin, random)), 0};
    return tray_store(tray, (Deposit){.bookmarks = &mark, .bookmark_count = 1}, error);
}

/* A renamed folder keeps its inode. A copy has the same bookmark, but not that. */
static bool find_name(Broker *broker, const Destination *destination, QueueName *name, bool *is_new)
{
    g_autoptr(GString) origin = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    Stamp folder;
    if (!stamp_path(destination->folder, &folder))
        fail_errno(&error, "cannot look at the folder");
    if (error || !read_origin(destination->folder, origin, is_new, &error)) {
        broker_fail(broker, VERDICT_TRY_LATER, "cannot name the reply queue: %s", error->message);
        return false;
    }
    g_string_append_printf(origin, " %" PRIu64, (uint64_t)folder.inode);
    Digest digest = digest_of(span_of_string(origin), span_of(destination->name));
    text_put_hex(stpcpy(name->text, "smm.reply."), digest.bytes, NAME_BYTES);
    return true;
}

bool replies_expect(Broker *broker, const Destination *destination, const Parcel *next,
                    QueueName *name)
{
    bool is_first;
    if (!find_name(broker, destination, name, &is_first))
        return false;
    if (is_first)
        return declare_queue(broker, name->text);
    if (tally_queue(broker, name->text, &(Tally){0}))
        return true;
    CorrelationId id = correlation_id_of(next, destination);
    amqp_table_entry_t headers[] = {entry_of_text(HEADER_NEW_QUEUE, span_of("yes"))};
    amqp_basic_properties_t properties = {
        ._flags = AMQP_BASIC_CORRELATION_ID_FLAG | AMQP_BASIC_HEADERS_FLAG,
        .correlation_id = amqp_cstring_bytes(id.text),
        .headers = TABLE_OF(headers),
    };
    return declare_queue(broker, name->text) &&
           broker_publish(broker, span_of(name->text), properties, span_of(NULL)) &&
           broker_await_confirms(broker);
}

static bool keep(Broker *broker, const Homecoming *home)
{
    return home->keep(home->data) ||
           broker_fail(broker, VERDICT_TRY_LATER, "outcomes cannot be written; check the disk");
}

bool replies_listen(Broker *broker, const Destination *destination, const Homecoming *home)
{
    QueueName name;
    bool is_first;
    if (!find_name(broker, destination, &name, &is_first))
        return false;
    if (!tally_queue(broker, name.text, &(Tally){0}) && broker_is_up(broker)) {
        home->give_up(home->data, QUEUE_IS_NEW);
        if (keep(broker, home))
            declare_queue(broker, name.text);
    }
    return broker_consume(broker, CHANNEL_OF_FIRST_QUEUE, name.text, PREFETCH);
}

static void judge_foreign(const GString *reply, const char *id, const Destination *destination,
                          Outcome *outcome)
{
    if (g_str_has_suffix(id, hl7_format.ending)) {
        /* The correlation id has shown which message it answers. */
        Destination trusting = *destination;
        trusting.match_control_id = false;
        acknowledgement_judge(span_of_string(reply), span_of("MSH|^~\\&|\r"), &trusting, outcome);
        return;
    }
    outcome->verdict = VERDICT_ACCEPTED;
    document_keep_reply(span_of_string(reply), destination->format, outcome);
}

/* False if it does not say what it answers. */
static bool bring_home(const Packet *packet, const Destination *destination, const Homecoming *home)
{
    g_autofree char *text = span_dup(span_of_bytes(packet->properties.correlation_id));
    ParcelId id;
    Outcome outcome = {0};
    if (!read_id(text, &id))
        return false;
    if (packet_header(packet, HEADER_NEW_QUEUE).length > 0) {
        if (!span_equal(span_of_id(&id), span_of_id(&home->oldest)))
            home->give_up(home->data, QUEUE_IS_NEW);
        return true;
    }
    if (!packet_read_outcome(packet, &outcome))
        judge_foreign(packet->body, text, destination, &outcome);
    home->give(home->data, id, &outcome);
    return true;
}

static bool set_aside(Broker *broker, Layout layout, const GPtrArray *strays)
{
    log_line(broker->plan.log,
             "replies that go to %s for want of a request's correlation id: %u; whoever answers "
             "must copy that from the request",
             layout_dead_letters(layout).text, strays->len);
    bool kept = declare_queue(broker, layout_dead_letters(layout).text);
    for (unsigned i = 0; i < strays->len && kept; i++)
        kept = dead_letters_add_reply(broker, layout, strays->pdata[i],
                                      "this is a reply, and has no request's correlation id");
    kept = kept && broker_await_confirms(broker);
    broker_forget_fates(broker);
    return kept;
}

bool replies_take(Broker *broker, Layout layout, const Destination *destination,
                  const Homecoming *home)
{
    GQueue packets = broker->delivered;
    g_queue_init(&broker->delivered);
    g_autoptr(GPtrArray) strays = g_ptr_array_new();
    for (const GList *link = packets.head; link; link = link->next)
        if (!bring_home(link->data, destination, home))
            g_ptr_array_add(strays, link->data);
    bool taken = keep(broker, home) && (strays->len == 0 || set_aside(broker, layout, strays)) &&
                 broker_acknowledge(broker, packets.tail->data, true);
    packets_clear(&packets);
    return taken;
}
