/* Seeded: random operations go both to a ledger and to a model that is too simple to be wrong. */
#include "unit.h"

#include "spool/ledger.h"
#include "util/fs.h"

#define JOURNAL ".smm/journal"

/* In byte order, which is not that of any locale. */
static const char *const names[] = {"B", "a", "a.hl7", "b", "\xC3\xA9"};
static const char *const destinations[] = {"", "other"};

enum {
    GENERATIONS = 3,
    JOBS = G_N_ELEMENTS(names) * GENERATIONS,
    ORDINALS = 3,
    NOTES = ORDINALS * G_N_ELEMENTS(destinations),
};

typedef struct {
    uint64_t version; /* of its latest record; 0 if there is no such job */
    FileId id;
    uint64_t messages;
    bool filed;
    uint64_t started;      /* the later, the greater; 0 if it has not */
    uint64_t notes[NOTES]; /* versions too */
    struct {
        bool staged, claimed, viewed, visited;
    } in_memory;
} ModelJob;

typedef struct {
    ModelJob jobs[JOBS]; /* in sending order */
    uint64_t history_length, unexplained;
} Model;

static Folder folder;
static Ledger *ledger;
static Model model;
static GRand *chance;
static uint64_t last_version;

static unsigned below(unsigned limit)
{
    return (unsigned)g_rand_int_range(chance, 0, (int)limit);
}

static Job *job_at(unsigned index)
{
    Job *job = job_new();
    job->name = g_strdup(names[index / GENERATIONS]);
    job->generation = index % GENERATIONS;
    job->id = model.jobs[index].id;
    job->output_name = g_strdup(job->name);
    job->format = formats[0];
    job->size = model.jobs[index].version;
    job->filed = model.jobs[index].filed;
    job->progress.messages = model.jobs[index].messages;
    return job;
}

static Note note_at(const ModelJob *job, unsigned index)
{
    return (Note){.file = job->id,
                  .ordinal = 1 + index % ORDINALS,
                  .destination = g_intern_string(destinations[index / ORDINALS])};
}

static void check_job(const Job *job, const Model *expected, int index)
{
    g_assert_cmpuint(job ? job->size : 0, ==, index < 0 ? 0 : expected->jobs[index].version);
}

static bool check_notes(const ModelJob *expected)
{
    bool has_notes = false;
    for (unsigned i = 0; i < NOTES; i++) {
        g_auto(Note) note = note_at(expected, i);
        g_assert_true(ledger_recall(ledger, &note, NULL));
        g_assert_cmpuint(note.tries, ==, expected->notes[i]);
        has_notes |= note.tries > 0;
    }
    return has_notes;
}

static void check_newest(const Model *expected, unsigned name)
{
    int newest = -1;
    for (unsigned i = name * GENERATIONS; i < (name + 1) * GENERATIONS; i++)
        newest = expected->jobs[i].version ? (int)i : newest;
    g_autoptr(Job) job = NULL;
    g_assert_true(ledger_newest(ledger, names[name], &job, NULL));
    check_job(job, expected, newest);
}

static void check_ledger(const Model *expected)
{
    Tally wanted = {0};
    for (unsigned i = 0; i < JOBS; i++) {
        const ModelJob *known = &expected->jobs[i];
        g_autoptr(Job) job = NULL;
        g_assert_true(ledger_find(ledger, names[i / GENERATIONS], i % GENERATIONS, &job, NULL));
        check_job(job, expected, (int)i);
        g_assert_cmpint(job && !known->filed && ledger_has_flag(ledger, job, ENTRY_STARTED), ==,
                        known->started && !known->filed);
        wanted.filed += known->filed;
        wanted.unfiled += known->version && !known->filed;
        wanted.has_notes |= check_notes(known);
    }
    for (unsigned name = 0; name < G_N_ELEMENTS(names); name++)
        check_newest(expected, name);

    Tally tally = ledger_tally(ledger);
    g_assert_true(tally.filed == wanted.filed && tally.unfiled == wanted.unfiled);
    g_assert_cmpint(tally.has_notes, ==, wanted.has_notes);
    g_assert_cmpuint(ledger_state(ledger).history.length, ==, expected->history_length);
    g_assert_cmpuint(ledger_state(ledger).unexplained, ==, expected->unexplained);
}

static Job *advance(unsigned index)
{
    ModelJob *job = &model.jobs[index];
    last_version++;
    if (!job->version) {
        memcpy(job->id.bytes, &last_version, sizeof last_version);
        job->in_memory.staged = true;
    }
    job->version = last_version;
    job->messages += below(2);
    job->filed |= below(5) == 0;
    for (unsigned i = 0; i < NOTES; i++)
        if (job->filed || note_at(job, i).ordinal <= job->messages)
            job->notes[i] = 0;
    return job_at(index);
}

static void save_jobs(void)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_unref);
    for (unsigned count = below(4); count > 0; count--)
        g_ptr_array_add(jobs, advance(below(JOBS)));
    HistoryMark mark = {"2027-01-31.jsonl", ++last_version};
    bool with_mark = below(2);
    if (with_mark)
        model.history_length = mark.length;
    ledger_save(ledger, (Job **)jobs->pdata, jobs->len, with_mark ? &mark : NULL);
}

static void start_job(void)
{
    unsigned index = below(JOBS);
    g_autoptr(Job) job = job_at(index);
    ledger_start(ledger, job);
    if (model.jobs[index].version && !model.jobs[index].started)
        model.jobs[index].started = ++last_version;
}

static void forget_job(void)
{
    unsigned index = below(JOBS);
    g_autoptr(Job) job = job_at(index);
    ledger_forget(ledger, job);
    model.jobs[index] = (ModelJob){0};
}

static void rename_job(void)
{
    unsigned index = below(JOBS);
    unsigned name = below(G_N_ELEMENTS(names));
    ModelJob *old = &model.jobs[index];
    if (old->in_memory.staged)
        return;
    ModelJob *namesakes = &model.jobs[name * GENERATIONS];
    bool possible = old->version && !old->in_memory.claimed;
    for (unsigned i = 0; i < GENERATIONS; i++)
        possible &= !namesakes[i].version;
    g_autoptr(Job) job = job_at(index);
    g_assert_cmpint(ledger_rename(ledger, job, names[name]), ==, possible);
    if (!possible)
        return;
    memset(&old->in_memory, 0, sizeof old->in_memory);
    old->started = old->started ? ++last_version : 0;
    namesakes[0] = *old;
    *old = (ModelJob){0};
}

static void add_note(void)
{
    ModelJob *known = &model.jobs[below(JOBS)];
    unsigned index = below(NOTES);
    g_auto(Note) note = note_at(known, index);
    if (!known->version || known->filed || note.ordinal <= known->messages)
        return;
    note.tries = known->notes[index] = ++last_version;
    outcome_set(&note.outcome, VERDICT_REJECTED, "%*s", (int)below(200), "");
    ledger_note(ledger, &note);
    ledger_flush(ledger);
}

static void set_unexplained(void)
{
    model.unexplained = ++last_version;
    ledger_set_unexplained(ledger, model.unexplained);
}

static void release_job(void)
{
    unsigned index = below(JOBS);
    g_autoptr(Job) job = job_at(index);
    ledger_release(ledger, job);
    model.jobs[index].in_memory.staged = false;
}

static bool *handed_out(ModelJob *job, Pass pass)
{
    if (pass == PASS_FILED || pass == PASS_ALL)
        return &job->in_memory.visited;
    return pass == PASS_VIEW ? &job->in_memory.viewed : &job->in_memory.claimed;
}

static bool belongs_in(const ModelJob *job, Pass pass)
{
    if (pass == PASS_FILED || pass == PASS_ALL)
        return job->filed || pass == PASS_ALL;
    return !job->filed && !job->in_memory.staged && (job->started || pass != PASS_SEND_STARTED);
}

static void take_next(void)
{
    Pass pass = below(PASS_COUNT);
    int first = -1;
    for (int i = JOBS - 1; i >= 0; i--) {
        ModelJob *job = &model.jobs[i];
        bool overtaken =
            pass == PASS_SEND_STARTED && first >= 0 && model.jobs[first].started < job->started;
        if (job->version && belongs_in(job, pass) && !*handed_out(job, pass) && !overtaken)
            first = i;
    }
    g_autoptr(Job) job = NULL;
    g_assert_true(ledger_next(ledger, pass, &job, NULL));
    check_job(job, &model, first);
    if (first >= 0)
        *handed_out(&model.jobs[first], pass) = true;
}

static void rewind_pass(void)
{
    Pass pass = below(PASS_COUNT);
    ledger_rewind(ledger, pass);
    for (unsigned i = 0; i < JOBS; i++)
        *handed_out(&model.jobs[i], pass) = false;
}

static void do_something(void)
{
    static void (*const operations[])(void) = {
        save_jobs, save_jobs, start_job,   forget_job,      forget_job, add_note,
        add_note,  add_note,  release_job, release_job,     take_next,  take_next,
        take_next, take_next, rewind_pass, set_unexplained, rename_job, rename_job,
    };
    operations[below(G_N_ELEMENTS(operations))]();
}

static void reopen(void)
{
    g_clear_pointer(&ledger, ledger_free);
    ledger = ledger_open(&folder, NULL);
    g_assert_nonnull(ledger);
    for (unsigned i = 0; i < JOBS; i++)
        memset(&model.jobs[i].in_memory, 0, sizeof model.jobs[i].in_memory);
}

static void rewrite(void)
{
    g_assert_true(ledger_rewrite(ledger, &folder, NULL));
}

static void begin(unsigned seed)
{
    chance = g_rand_new_with_seed(seed);
    ck_assert(folder_open(&folder, unit_folder(), NULL));
    ck_assert(folder_open_place(&folder, PLACE_STATE, NULL));
    reopen();
    rewrite();
}

static GString *read_journal(void)
{
    g_autofree char *path = g_build_filename(unit_folder(), JOURNAL, NULL);
    g_autofree char *bytes = NULL;
    size_t length = 0;
    g_assert_true(g_file_get_contents(path, &bytes, &length, NULL));
    return g_string_new_len(bytes, (gssize)length);
}

/* A new file each time, as ext4 flushes one that is cut and written again. */
static void replace_journal(const GString *bytes)
{
    g_assert_true(fs_remove(folder.fd, JOURNAL));
    unit_write(JOURNAL, bytes->str, (gssize)bytes->len);
}

typedef struct {
    size_t length; /* of the journal */
    Model model;
} Moment;

static GArray *live_a_while(void)
{
    GArray *moments = g_array_new(false, false, sizeof(Moment));
    g_array_append_val(moments, (Moment){0});
    for (int step = 0; step < 100; step++) {
        do_something();
        g_autoptr(GString) journal = read_journal();
        Moment now = {journal->len, model};
        g_array_append_val(moments, now);
    }
    return moments;
}

static const Model *model_at(const GArray *moments, size_t length)
{
    unsigned index = moments->len - 1;
    while (g_array_index(moments, Moment, index).length > length)
        index--;
    return &g_array_index(moments, Moment, index).model;
}

/* Spoils the journal from each byte on in turn. All before the first changed byte must count. */
static void check_recovery(unsigned seed, size_t from, void (*spoil)(GString *journal, size_t at))
{
    begin(seed);
    g_autoptr(GArray) moments = live_a_while();
    g_autoptr(GString) whole = read_journal();
    for (size_t at = from; at < whole->len; at++) {
        g_autoptr(GString) spoilt = g_string_new_len(whole->str, (gssize)whole->len);
        spoil(spoilt, at);
        size_t intact = at;
        while (intact < spoilt->len && spoilt->str[intact] == whole->str[intact])
            intact++;
        replace_journal(spoilt);
        reopen();
        check_ledger(model_at(moments, intact));
    }
}

#define HEADING_LENGTH strlen("smm journal 1 01234567\n")

static void cut(GString *journal, size_t at)
{
    g_string_truncate(journal, at);
}

static void zero_the_rest(GString *journal, size_t at)
{
    memset(journal->str + at, 0, journal->len - at);
}

static void flip_a_bit(GString *journal, size_t at)
{
    journal->str[at] = (char)(journal->str[at] ^ 1 << below(8));
}

TEST(a_journal_cut_at_any_byte_gives_its_whole_groups)
{
    check_recovery(1, 0, cut);
}

TEST(a_zeroed_tail_is_dropped)
{
    check_recovery(2, HEADING_LENGTH, zero_the_rest);
}

TEST(nothing_counts_from_a_damaged_group_on)
{
    check_recovery(3, HEADING_LENGTH, flip_a_bit);
}

TEST(a_cut_journal_takes_new_records_once_it_is_rewritten)
{
    begin(4);
    for (int round = 0; round < 10; round++) {
        g_autoptr(GArray) moments = live_a_while();
        g_autoptr(GString) journal = read_journal();
        size_t earliest = g_array_index(moments, Moment, 1).length;
        cut(journal, earliest + below(journal->len - earliest));
        replace_journal(journal);
        model = *model_at(moments, journal->len);
        reopen();
        check_ledger(&model);
        rewrite();
    }
}

TEST(the_ledger_agrees_with_the_model_across_syncs_rewrites_and_restarts)
{
    begin(5);
    for (int step = 1; step <= 10000; step++) {
        do_something();
        if (below(500) == 0)
            g_assert_true(ledger_sync(ledger, NULL));
        if (below(500) == 0)
            rewrite();
        if (below(200) == 0)
            reopen();
        check_ledger(&model);
    }
}

TEST(a_rewrite_keeps_the_state_in_less_room)
{
    begin(6);
    for (int round = 0; round < 10; round++) {
        g_array_unref(live_a_while());
        g_autoptr(GString) before = read_journal();
        rewrite();
        g_autoptr(GString) after = read_journal();
        g_assert_cmpuint(after->len, <, before->len);
        check_ledger(&model);
        reopen();
        check_ledger(&model);
    }
}

TEST(an_unknown_version_is_refused_and_left_as_it_is)
{
    static const char *const headings[] = {"smm journal 2 ", "smm journal 10 ", "smm journal 1.1 "};
    begin(7);
    g_array_unref(live_a_while());
    g_autoptr(GString) known = read_journal();
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++) {
        g_autoptr(GString) unknown = g_string_new_len(known->str, (gssize)known->len);
        g_string_prepend(g_string_erase(unknown, 0, strlen("smm journal 1 ")), headings[i]);
        replace_journal(unknown);

        g_autoptr(GError) error = NULL;
        ck_assert_ptr_null(ledger_open(&folder, &error));
        ck_assert_ptr_nonnull(strstr(error->message, "install that release again"));
        g_autoptr(GString) afterwards = read_journal();
        ck_assert(g_string_equal(afterwards, unknown));
    }
}
