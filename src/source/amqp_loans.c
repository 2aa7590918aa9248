#include "source/amqp_loans.h"

#include "broker/dead_letters.h"
#include "format/charset.h"
#include "util/digest.h"
#include "util/header.h"
#include "util/take.h"

#define SENDER "AMQP"

/* Where an outcome goes. */
typedef struct {
    Span queue;
    Span correlation_id;
} Home;

static void free_packets(void *packets)
{
    g_slist_free_full(packets, (GDestroyNotify)packet_free);
}

Loans loans_new(Door *door, Broker *broker, Layout layout)
{
    return (Loans){door, broker, layout,
                   .requests = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                     (GDestroyNotify)g_bytes_unref, free_packets)};
}

void loans_clear(Loans *loans)
{
    g_hash_table_unref(loans->requests);
    packets_clear(&loans->replied);
}

static bool fail_on_disk(const Loans *loans, const GError *error)
{
    return broker_fail(loans->broker, VERDICT_TRY_LATER, "%s", error->message);
}

static Home home_of(const Packet *request)
{
    return (Home){span_of_bytes(request->properties.reply_to),
                  span_of_bytes(request->properties.correlation_id)};
}

/* As it is stored: the length of the queue's name in one byte, that name, and the id. */
static GString *home_write(Home home)
{
    GString *text = g_string_append_c(g_string_new(NULL), (char)home.queue.length);
    string_append_span(text, home.queue);
    string_append_span(text, home.correlation_id);
    return text;
}

static Home home_read(Span text)
{
    size_t length = text.length > 0 ? (uint8_t)text.data[0] : 0;
    return length < text.length ? (Home){{text.data + 1, length}, span_from(text, length + 1)}
                                : (Home){0};
}

/* Answering */

static void reply(Loans *loans, Home home, const Outcome *outcome)
{
    if (home.queue.length == 0)
        return;
    Span update = span_of_string(outcome->update);
    g_autoptr(GString) body = g_string_new(NULL);
    string_append_span(body, span_of_string(outcome->response));
    string_append_span(body, update);
    g_autofree char *update_size = g_strdup_printf("%zu", update.length);
    amqp_table_entry_t headers[] = {
        entry_of_text(HEADER_VERDICT,
                      span_of(outcome->verdict == VERDICT_ACCEPTED ? "accepted" : "rejected")),
        entry_of_text(HEADER_REASON, packet_fit_reason(outcome->reason)),
        entry_of_text(HEADER_UPDATE_SIZE, span_of(update_size)),
    };
    amqp_basic_properties_t properties = {
        ._flags = AMQP_BASIC_HEADERS_FLAG |
                  (home.correlation_id.length > 0 ? AMQP_BASIC_CORRELATION_ID_FLAG : 0),
        .correlation_id = bytes_of(home.correlation_id),
        .headers = TABLE_OF(headers),
    };
    broker_publish(loans->broker, home.queue, properties, span_of_string(body));
}

static void add_dead_letter(Loans *loans, const Packet *request, const char *reason)
{
    dead_letters_add_request(loans->broker, loans->layout, request,
                             layout_partition(loans->layout, partition_of(request)).text, reason);
    log_line(door_log(loans->door), "a request goes to %s, with the reason in a header",
             layout_dead_letters(loans->layout).text);
}

/* A rejection without a reply is this worker's own, such as for want of a route. Its reason is not
 * logged, as it may quote the message. */
static void answer(Loans *loans, Packet *request, const Outcome *outcome)
{
    if (outcome->verdict == VERDICT_REJECTED && !outcome->response)
        add_dead_letter(loans, request, outcome->reason);
    reply(loans, home_of(request), outcome);
    g_queue_push_tail(&loans->replied, request);
}

static void bury_returned(Loans *loans)
{
    Broker *broker = loans->broker;
    QueueName dead_letters = layout_dead_letters(loans->layout);
    log_line(door_log(loans->door), "replies that go to %s, as their queue does not exist: %u",
             dead_letters.text, broker->returned.length);
    for (unsigned count = broker->returned.length; count > 0; count--) {
        g_autoptr(Packet) packet = g_queue_pop_head(&broker->returned);
        if (g_str_equal(packet->routing_key, dead_letters.text))
            broker_fail(broker, VERDICT_TRY_LATER, "somebody has deleted the queue %s",
                        dead_letters.text);
        dead_letters_add_reply(broker, loans->layout, packet,
                               "this is a reply, and its queue does not exist");
    }
}

static bool acknowledge_once_confirmed(Loans *loans)
{
    Broker *broker = loans->broker;
    while (broker_await_confirms(broker) && broker->returned.length > 0)
        bury_returned(loans);
    broker_forget_fates(broker);
    for (const GList *link = loans->replied.head; link; link = link->next)
        broker_acknowledge(broker, link->data, false);
    loans->answered += loans->replied.length;
    packets_clear(&loans->replied);
    return broker_is_up(broker);
}

void loans_insure(Loans *loans, const Packet *request)
{
    static const char reason[] =
        "a copy, as the broker may drop a message that was given back this "
        "often; lift the queue's delivery limit";
    if (!layout_may_drop(loans->broker, loans->layout, request))
        return;
    add_dead_letter(loans, request, reason);
    acknowledge_once_confirmed(loans);
}

static GSList *take_requests(Loans *loans, Span id)
{
    g_autoptr(GBytes) key = g_bytes_new_static(id.data, id.length);
    g_autoptr(GBytes) stored = NULL;
    GSList *requests = NULL;
    g_hash_table_steal_extended(loans->requests, key, (void **)&stored, (void **)&requests);
    return requests;
}

static void pay(Loans *loans, const Debt *debt)
{
    bool has_outcome = debt->outcome.verdict != VERDICT_TRY_LATER;
    g_autoptr(GSList) requests = take_requests(loans, span_of_string(debt->id));
    if (!requests && has_outcome)
        reply(loans, home_read(span_of_string(debt->answer)), &debt->outcome);
    for (const GSList *link = requests; link; link = link->next) {
        loans->count--;
        loans->by_partition[partition_of(link->data)]--;
        loans->some_were_withdrawn |= !has_outcome;
        if (has_outcome)
            answer(loans, link->data, &debt->outcome);
        else
            packet_free(link->data);
    }
}

/* Reads from the start each time, since a repeat makes an old debt due again. */
bool loans_repay(Loans *loans)
{
    for (;;) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GArray) debts = door_read_debts(loans->door, SENDER, 0, &error);
        if (!debts || debts->len == 0)
            return debts || fail_on_disk(loans, error);
        g_autofree uint64_t *numbers = g_new(uint64_t, debts->len);
        for (unsigned i = 0; i < debts->len; i++) {
            pay(loans, &g_array_index(debts, Debt, i));
            numbers[i] = g_array_index(debts, Debt, i).number;
        }
        if (!acknowledge_once_confirmed(loans))
            return false;
        if (!tray_settle_debts(door_tray(loans->door), SENDER, numbers, debts->len, &error))
            return fail_on_disk(loans, error);
    }
}

/* Storing */

/* Without a correlation id, nothing shows that a request is one that came before. */
static Digest id_of(const Packet *request)
{
    Span correlation_id = span_of_bytes(request->properties.correlation_id);
    g_autofree char *random = correlation_id.length > 0 ? NULL : g_uuid_string_random();
    Digest id = digest_of(random ? span_of(random) : correlation_id, span_of_string(request->body));
    Span resent = packet_header(request, HEADER_RESENT);
    return resent.length > 0 ? digest_of(span_of_digest(&id), resent) : id;
}

/* The folder reads a request as it would a file, and must come to the letters that were meant. */
static bool check_charset(const Loans *loans, const Packet *request, GError **fault)
{
    g_autofree char *type = span_dup(span_of_bytes(request->properties.content_type));
    g_autofree char *charset = header_parameter(type, "charset");
    ReadOptions options = door_reading(loans->door);
    options.memory = span_of_string(request->body);
    if (!charset || charset_is_ascii(options.memory))
        return true;

    const Format *format = door_options(loans->door)->format;
    g_autoptr(Reader) reader = format->open(IN_MEMORY, 0, &options);
    g_autoptr(Message) message = NULL;
    if (!format_is_text(format) || !format->next(reader, &message, NULL) || !message ||
        message->charset_by_mark)
        return true;
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autoptr(GString) meant = g_string_new(NULL);
    Span read;
    message_examine(message);
    charset_decode(charset, span_of_string(message->text), SIZE_MAX, meant);
    return (message_as_utf8(message, scratch, &read, NULL) &&
            span_equal(read, span_of_string(meant))) ||
           fail(fault, "its content type names another charset than it is read in; give the "
                       "worker the same Charset as the sender");
}

static bool refuse_if_unreadable(Loans *loans, Packet *request)
{
    g_autoptr(GError) fault = NULL;
    g_auto(Bundle) bundle =
        bundle_of_bytes(door_options(loans->door)->format,
                        g_string_new_len(request->body->str, (gssize)request->body->len), NULL,
                        door_reading(loans->door), &fault);
    if (!fault && check_charset(loans, request, &fault))
        return false;
    Outcome refusal = {0};
    outcome_set(&refusal, VERDICT_REJECTED, "the worker cannot read it: %s", fault->message);
    answer(loans, request, &refusal);
    outcome_clear(&refusal);
    return true;
}

static void remember(Loans *loans, Packet *request, Span id)
{
    GSList *twins = g_slist_append(take_requests(loans, id), request);
    g_hash_table_insert(loans->requests, g_bytes_new(id.data, id.length), twins);
    loans->count++;
    loans->by_partition[partition_of(request)]++;
}

bool loans_make(Loans *loans, const GPtrArray *requests)
{
    g_autofree Consignment *consignments = g_new(Consignment, requests->len);
    g_autofree Digest *ids = g_new(Digest, requests->len);
    g_autoptr(GPtrArray) homes = g_ptr_array_new_with_free_func((GDestroyNotify)string_free);
    size_t count = 0;
    for (unsigned i = 0; i < requests->len; i++) {
        Packet *request = requests->pdata[i];
        if (refuse_if_unreadable(loans, request))
            continue;
        ids[count] = id_of(request);
        g_ptr_array_add(homes, home_write(home_of(request)));
        consignments[count] = (Consignment){.sender = SENDER,
                                            .content = span_of_string(request->body),
                                            .answer = span_of_string(homes->pdata[count]),
                                            .lasting_id = span_of_digest(&ids[count]),
                                            .outcome_goes_home = true};
        remember(loans, request, consignments[count++].lasting_id);
    }
    g_autoptr(GError) error = NULL;
    return acknowledge_once_confirmed(loans) &&
           (count == 0 || door_store(loans->door, consignments, count, NULL, 0, &error) ||
            fail_on_disk(loans, error));
}
