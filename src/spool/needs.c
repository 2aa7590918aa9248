#include "spool/needs.h"

#include "util/clock.h"
#include "util/fs.h"

#include <errno.h>

/* request/ and backup/ may be on servers whose clocks differ. */
#define CLOCK_SKEW DAY

enum {
    /* Less than is left of a name that was shortened. */
    FAMILY_LENGTH = 100,
};

struct Needs {
    GHashTable *outputs;  /* the names of the jobs' */
    GHashTable *rejected; /* from a family to when its latest rejected file was written */
};

static size_t length_of_mark(const char *at)
{
    if (g_str_has_prefix(at, REJECTED))
        return strlen(REJECTED);
    size_t digits = *at == '(' ? strspn(at + 1, G_CSET_DIGITS) : 0;
    return digits > 0 && at[1 + digits] == ')' ? digits + 2 : 0;
}

/* What a.hl7, a(3).hl7 and a(2).rejected.hl7 share. Rejected files are numbered apart from outputs,
 * so a name tells no more. */
static Name family_of(const char *name)
{
    Name family = {""};
    for (size_t length = 0; *name && length < FAMILY_LENGTH;) {
        size_t mark = length_of_mark(name);
        if (mark == 0)
            family.text[length++] = *name++;
        name += mark;
    }
    return family;
}

static bool add_job(void *outputs, Job *job, G_GNUC_UNUSED GError **error)
{
    g_hash_table_add(outputs, g_strdup(job->output_name));
    return true;
}

static void add_rejected_file(Needs *needs, int folder, const char *name)
{
    Stamp stamp;
    int64_t time = stamp_at(folder, name, &stamp) ? stamp.modified / 1000 : NEVER;
    Name family = family_of(name);
    const int64_t *latest = g_hash_table_lookup(needs->rejected, family.text);
    if (!latest || *latest < time)
        g_hash_table_insert(needs->rejected, g_strdup(family.text), g_memdup2(&time, sizeof time));
}

Needs *needs_gather(const Spool *spool, GError **error)
{
    g_autoptr(Needs) needs = g_new(Needs, 1);
    needs->outputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    needs->rejected = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (spool->ledger && !ledger_visit(spool->ledger, PASS_ALL, add_job, needs->outputs, error))
        return NULL;

    int folder = spool_place(spool, PLACE_REQUEST);
    g_autoptr(DIR) listing = fs_list(folder);
    for (struct dirent *entry; listing && (entry = fs_next_entry(listing));)
        if (strstr(entry->d_name, REJECTED))
            add_rejected_file(needs, folder, entry->d_name);
    if (errno == 0)
        return g_steal_pointer(&needs);
    fail_errno(error, "cannot list %s/", spool->folder.names[PLACE_REQUEST]);
    return NULL;
}

void needs_free(Needs *needs)
{
    g_hash_table_unref(needs->outputs);
    g_hash_table_unref(needs->rejected);
    g_free(needs);
}

bool needs_include(const Needs *needs, const char *output, int64_t begun_at)
{
    const int64_t *rejected_at = g_hash_table_lookup(needs->rejected, family_of(output).text);
    return g_hash_table_contains(needs->outputs, output) ||
           (rejected_at && begun_at - CLOCK_SKEW <= *rejected_at);
}
