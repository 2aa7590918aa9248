/* The journal and its records. To get past the checksums, the input is a run of records, each as
 * its type, a byte for its length, and its fields. What is left over is appended as it is. */
#include "fuzz.h"

#include "spool/ledger.h"

#include <zlib.h>

#define HEADING "smm journal 1 00000000\n"
#define WITH_NEXT 0x80
#define FROM_PATTERN 0x40

/* Follows doc/spool.md, not the code under test. */
static void append_record(GString *file, char type, Span fields)
{
    size_t offset = file->len;
    uint32_t head[2] = {0, GUINT32_TO_LE(fields.length)};
    g_string_append_len(file, (const char *)head, sizeof head);
    g_string_append_c(file, type);
    string_append_span(file, fields);
    size_t checked = offset + sizeof head[0];
    head[0] = GUINT32_TO_LE(crc32_z(offset, (Bytef *)file->str + checked, file->len - checked));
    memcpy(file->str + offset, head, sizeof head[0]);
}

/* False if the record is malformed. */
static bool recode(Record record, GString *out)
{
    g_auto(Note) note = {0};
    State state = {0};
    if (record.type == RECORD_NOTE)
        return note_decode(record, &note) && note_encode(&note, out).type == record.type;
    if (record.type == RECORD_STATE)
        return state_decode(record, &state) && state_encode(&state, out).type == record.type;
    g_autoptr(Job) job = record.type == RECORD_JOB ? job_decode(record) : NULL;
    return job && job_encode(job, out).type == record.type;
}

static void check_encoding(Record record)
{
    g_autoptr(GString) once = g_string_new(NULL);
    g_autoptr(GString) twice = g_string_new(NULL);
    if (!recode(record, once))
        return;
    g_assert_true(recode((Record){record.type, span_of_string(once)}, twice));
    /* A reason that starts with NUL takes two rounds to become none. */
    g_assert_true(recode((Record){record.type, span_of_string(twice)}, once));
    assert_same_bytes(span_of_string(once), span_of_string(twice));
}

/* Chance would never spell a whole JOB, so the input can also be the changes to a good record. */
static Span change_pattern(RecordType type, Span changes, GString *out)
{
    static char name[] = "a";
    if (type == RECORD_JOB)
        job_encode(&(Job){.name = name, .output_name = name, .format = formats[0]}, out);
    else if (type == RECORD_NOTE)
        note_encode(&(Note){.ordinal = 1}, out);
    else
        job_key_encode(type, name, 0, &(FileId){0}, out);
    for (size_t i = 0; i + 1 < changes.length; i += 2)
        out->str[(uint8_t)changes.data[i] % out->len] = changes.data[i + 1];
    return span_of_string(out);
}

static GString *journal_from(Span input)
{
    GString *file = g_string_new(HEADING);
    g_autoptr(GString) changed = g_string_new(NULL);
    while (input.length >= 2 && input.length - 2 >= (uint8_t)input.data[1]) {
        Span fields = {input.data + 2, (uint8_t)input.data[1]};
        unsigned flags = input.data[0] & (WITH_NEXT | FROM_PATTERN);
        unsigned type = (uint8_t)input.data[0] - flags;
        input = (Span){fields.data + fields.length, input.length - 2 - fields.length};
        if (flags & FROM_PATTERN)
            fields = change_pattern(type, fields, changed);
        append_record(file, (char)(type | (flags & WITH_NEXT)), fields);
        check_encoding((Record){type, fields});
    }
    string_append_span(file, input);
    return file;
}

static GString *describe(Ledger *ledger)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GString) buffer = g_string_new(NULL);
    State state = ledger_state(ledger);
    string_append_span(text, state_encode(&state, buffer).fields);

    Tally tally = ledger_tally(ledger);
    g_string_append_printf(text, "%u %u %d", tally.filed, tally.unfiled,
                           tally.has_notes && tally.filed + tally.unfiled > 0);
    ledger_rewind(ledger, PASS_ALL);
    for (unsigned left = tally.filed + tally.unfiled;; left--) {
        g_autoptr(Job) job = NULL;
        g_assert_true(ledger_next(ledger, PASS_ALL, &job, NULL));
        g_assert_cmpint(!job, ==, left == 0);
        if (!job)
            return text;
        g_assert_true(!strchr(job->name, '/') && !strchr(job->output_name, '/'));
        string_append_span(text, job_encode(job, buffer).fields);
        g_string_append_c(text, ledger_has_flag(ledger, job, ENTRY_STARTED) ? 's' : '-');
    }
}

static void check_rewrite(Ledger *ledger, const Folder *folder)
{
    g_autoptr(GString) before = describe(ledger);
    g_assert_true(ledger_rewrite(ledger, folder, NULL));
    g_autoptr(Ledger) reopened = ledger_open(folder, NULL);
    g_assert_true(reopened && ledger_is_sound(reopened));
    g_autoptr(GString) after = describe(ledger);
    g_autoptr(GString) recovered = describe(reopened);
    assert_same_bytes(span_of_string(after), span_of_string(before));
    assert_same_bytes(span_of_string(recovered), span_of_string(before));
}

void fuzz(Span input, unsigned variant)
{
    Folder folder;
    g_assert_true(folder_open(&folder, fuzz_folder(), NULL) &&
                  folder_open_place(&folder, PLACE_STATE, NULL));
    bool as_it_is = variant == UINT8_MAX;
    g_autoptr(GString) file = as_it_is ? NULL : journal_from(input);
    g_free(fuzz_write(".smm/journal", as_it_is ? input : span_of_string(file)));

    g_autoptr(GError) error = NULL;
    g_autoptr(Ledger) ledger = ledger_open(&folder, &error);
    if (ledger)
        check_rewrite(ledger, &folder);
    else
        g_assert_nonnull(strstr(error->message, "this smm does not know"));
    folder_close(&folder);
}
