/* The parts of the core that no transport or source in the table reaches, driven by stand-ins. */
#include "unit.h"

#include "queue/queue.h"
#include "report/trace.h"
#include "spool/recovery.h"
#include "util/locked.h"

#include <inttypes.h>

typedef struct {
    Bell bell;
    Log *log;
    Arrivals *arrivals;
    Queue queue;
    Settings settings;
    Destination destination;
    Transport transport;

    GMutex lock;
    Tray *tray;
    GString *runs;
    const char *coming;
    Verdict verdict;
    bool patient_in_flight[3];
    unsigned latest_of_patient[3];
} Rig;

static Rig rig;

static Session *open_session(const SessionOptions *options)
{
    return g_memdup2(&(Session){options->destination->transport}, sizeof(Session));
}

static void close_session(Session *session)
{
    g_free(session);
}

static Outcome answer(Verdict verdict, uint64_t ordinal)
{
    Outcome outcome = {.verdict = verdict, .transmitted = true, .reason = g_strdup("because")};
    outcome.response = g_string_new(NULL);
    g_string_printf(outcome.response, "%" PRIu64 ",", ordinal);
    return outcome;
}

static void deliver_alike(G_GNUC_UNUSED Session *session, Parcel *const *parcels, size_t count)
{
    g_string_append_printf(rig.runs, "%zu,", count);
    for (size_t i = 0; i < count; i++)
        parcels[i]->outcome = answer(rig.verdict, parcels[i]->ordinal);
}

static void deliver_unevenly(G_GNUC_UNUSED Session *session, Parcel *const *parcels,
                             G_GNUC_UNUSED size_t count)
{
    unsigned ordinal = (unsigned)parcels[0]->ordinal;
    unsigned patient = ordinal % G_N_ELEMENTS(rig.latest_of_patient);
    g_mutex_lock(&rig.lock);
    ck_assert(!rig.patient_in_flight[patient]);
    ck_assert_uint_gt(ordinal, rig.latest_of_patient[patient]);
    rig.patient_in_flight[patient] = true;
    rig.latest_of_patient[patient] = ordinal;
    g_mutex_unlock(&rig.lock);

    g_usleep(patient == 1 ? 20 * MILLISECOND : 0);
    parcels[0]->outcome = answer(VERDICT_ACCEPTED, ordinal);
    LOCKED(&rig);
    rig.patient_in_flight[patient] = false;
    g_string_append_printf(rig.runs, "%u,", ordinal);
}

static void start(void)
{
    queue_init(&rig.queue, rig.log, &rig.bell, rig.arrivals);
    rig.queue.tray = rig.tray;
    ck_assert(queue_open(&rig.queue, unit_folder(), NULL));
}

static void restart(void)
{
    queue_close(&rig.queue);
    queue_clear(&rig.queue);
    start();
}

static void set_up(Verdict verdict, size_t batch_size)
{
    static char nothing[] = "";
    static char utf8[] = "UTF-8";
    bell_init(&rig.bell);
    rig.log = log_new();
    rig.arrivals = arrivals_new();
    rig.tray = tray_hold(unit_folder());
    rig.runs = g_string_new(NULL);
    rig.verdict = verdict;
    rig.transport = (Transport){.batch_size = batch_size,
                                .open = open_session,
                                .deliver = deliver_alike,
                                .close = close_session};
    rig.destination = (Destination){.transport = &rig.transport,
                                    .name = nothing,
                                    .label = nothing,
                                    .batch_size = batch_size,
                                    .batch_bytes = SIZE_MAX};
    rig.settings = (Settings){.format = formats[0],
                              .charset = utf8,
                              .max_message_size = 1000,
                              .concurrency = 1,

                              .destinations = g_ptr_array_new()};
    g_ptr_array_add(rig.settings.destinations, &rig.destination);
    start();
}

static void work(bool send)
{
    Orders orders = {&rig.settings, true, send, NULL};
    queue_look(&rig.queue, true);
    for (QueueState state;; bell_wait(&rig.bell, state.due_at)) {
        ck_assert(queue_step(&rig.queue, &orders, &state, NULL));
        if (state.failure.verdict != VERDICT_NONE) {
            ck_assert_str_eq(state.failure.reason, "the line is down");
            outcome_clear(&state.failure);
            orders.send = false;
        }
        if (!state.busy && state.due_at == NEVER)
            return;
    }
}

/* Three patients in turn. */
static GString *messages(unsigned count)
{
    GString *text = g_string_new(NULL);
    for (unsigned ordinal = 1; ordinal <= count; ordinal++)
        g_string_append_printf(text, "MSH|^~\\&|||||||VXU|%u\rPID|1||P%u\r", ordinal, ordinal % 3);
    return text;
}

static void drop(unsigned count)
{
    g_autoptr(GString) text = messages(count);
    unit_write("request/a.hl7", text->str, -1);
}

/* NULL means that it must not be there. */
static void expect_file(const char *name, const char *expected)
{
    g_autofree char *path = g_build_filename(unit_folder(), name, NULL);
    g_autofree char *content = NULL;
    g_file_get_contents(path, &content, NULL, NULL);
    ck_assert_pstr_eq(content, expected);
}

/* Gives the outcomes that `rig.coming` lists, one at a call, and then fails. */
static void collect(G_GNUC_UNUSED Session *session, const Homecoming *home, Outcome *failure)
{
    if (!*rig.coming) {
        outcome_set(failure, VERDICT_TRY_LATER, "the line is down");
        return;
    }
    uint64_t ordinal = (uint64_t)(*rig.coming++ - '0');
    Outcome outcome = answer(VERDICT_ACCEPTED, ordinal);
    if (ordinal == 0)
        home->give_up(home->data, "they are lost");
    else
        home->give(home->data, (ParcelId){home->oldest.file, GUINT64_TO_BE(ordinal)}, &outcome);
    outcome_clear(&outcome);
    ck_assert(home->keep(home->data));
}

static void bring_home(const char *ordinals)
{
    rig.transport.collect = collect;
    rig.coming = ordinals;
    work(true);
}

static uint64_t offer(unsigned count)
{
    ReadOptions options = read_options_of(&rig.settings);
    Offer offer = {.bundle = bundle_of_bytes(formats[0], messages(count), NULL, options, NULL),
                   .sender = "north",
                   .keep_for = HOUR,
                   .want = WANT_OUTCOME};
    ck_assert(tray_store(rig.tray, (Deposit){.offers = &offer, .count = 1}, NULL));
    offer_clear(&offer);
    return offer.number;
}

static void expect_outcome(uint64_t number, const char *response)
{
    Outcome outcome = {0};
    ck_assert(tray_read_outcome(rig.tray, number, &outcome, NULL));
    ck_assert_pstr_eq(outcome.response ? outcome.response->str : NULL, response);
    outcome_clear(&outcome);
}

TEST(a_transport_gets_runs_of_the_size_it_takes)
{
    set_up(VERDICT_ACCEPTED, 4);
    drop(10);
    work(true);
    ck_assert_str_eq(rig.runs->str, "4,4,2,");
    expect_file("response/a.hl7", "1,2,3,4,5,6,7,8,9,10,");
}

TEST(lanes_keep_each_patient_in_order_and_outputs_in_file_order)
{
    set_up(VERDICT_ACCEPTED, 1);
    rig.transport.deliver = deliver_unevenly;
    rig.settings.concurrency = 8;
    drop(12);
    work(true);
    ck_assert_str_ne(rig.runs->str, "1,2,3,4,5,6,7,8,9,10,11,12,");
    expect_file("response/a.hl7", "1,2,3,4,5,6,7,8,9,10,11,12,");
}

TEST(pending_outcomes_may_come_in_any_order_and_after_a_restart)
{
    set_up(VERDICT_PENDING, 10);
    drop(3);
    bring_home("3");
    expect_file("response/a.hl7", NULL);

    restart();
    bring_home("11");
    expect_file("response/a.hl7", "1,");
    bring_home("2");
    expect_file("response/a.hl7", "1,2,3,");
    expect_file("request/a.hl7", NULL);
    ck_assert_str_eq(rig.runs->str, "3,");
}

TEST(a_search_tells_what_is_handed_over_from_what_is_answered)
{
    unit_write(SETTINGS_NAME, "Label: A\nType: MLLP\nURL: mllp://127.0.0.1:2575\n", -1);
    set_up(VERDICT_PENDING, 10);
    drop(2);
    bring_home("2");
    g_autoptr(Trail) trail =
        trace_search((const char *[]){unit_folder(), NULL}, &(Query){.text = "", .limit = 9});
    ck_assert_uint_eq(trail->hits->len, 2);
    const Hit *first = trail->hits->pdata[0], *second = trail->hits->pdata[1];
    ck_assert(first->ordinal == 1 && first->fate == FATE_WAITING && first->is_handed_over);
    ck_assert(second->fate == FATE_ACCEPTED && !second->is_handed_over);
}

TEST(the_tray_gets_the_outcomes_of_what_it_handed_over)
{
    set_up(VERDICT_ACCEPTED, 1);
    uint64_t first = offer(2);
    work(false);
    restart();
    uint64_t second = offer(1);
    work(false);
    g_autoptr(GString) text = messages(1);
    expect_file("request/000000000002.hl7", text->str);
    expect_outcome(first, NULL);

    work(true);
    expect_outcome(first, "1,2,");
    expect_outcome(second, "1,");
    expect_file("request/000000000002.hl7", NULL);
    expect_file("backup/000000000002.hl7", text->str);
}

TEST(what_the_other_end_does_not_know_is_sent_again)
{
    set_up(VERDICT_PENDING, 10);
    drop(3);
    bring_home("2013");
    expect_file("response/a.hl7", "1,2,3,");
    ck_assert_str_eq(rig.runs->str, "3,2,");
}
