#include "config/members.h"

#include "config/findings.h"

#define FILTER_ID "RXA Filter Facility Id"

static void report_missing(GPtrArray *findings, const Block *block, const char *name)
{
    /* The Java SMM's set-up page could leave out a line end. */
    g_autofree char *typed = g_strconcat(name, ":", NULL);
    for (unsigned i = 0; i < block->entries->len; i++) {
        const Entry *entry = &g_array_index(block->entries, Entry, i);
        if (memmem(entry->value.data, entry->value.length, typed, strlen(typed))) {
            findings_add(findings, entry->line,
                         "this block has no %s; give \"%s\" a line of its own", name, typed);
            return;
        }
    }
    findings_add(findings, block->line, "this block has no %s; add a line \"%s ...\"", name, typed);
}

static void check_folder_keys(Settings *settings, const Block *first, const Block *later)
{
    for (unsigned i = 0; i < later->entries->len; i++) {
        const Entry *entry = &g_array_index(later->entries, Entry, i);
        const Key *key = entry->key;
        if (!(key->flags & KEY_OF_FOLDER) || entry->value.length == 0)
            continue;
        const Entry *winner = block_get(first, key->name);
        if (!(key->flags & KEY_FIRST_WINS))
            findings_add(settings->faults, entry->line,
                         "%s is for the whole folder; move it to the first block", key->name);
        else if (!winner || !span_equal(winner->value, entry->value))
            findings_add(settings->warnings, entry->line,
                         "%s has no effect here: the first block sets it for the whole folder",
                         key->name);
    }
}

/* The Java SMM sets the first later block of each Purpose aside for its test tool. */
static bool is_first_of_purpose(const Block *block, GHashTable *purposes)
{
    const Entry *purpose = block_get(block, "Purpose");
    return purpose && g_hash_table_add(purposes, span_dup(purpose->value));
}

static bool joins(Settings *settings, const Block *block, bool filter_on, GHashTable *purposes)
{
    bool has_id = block_get(block, FILTER_ID) != NULL;
    const char *missing = block_missing_key(block);
    if (missing && block->recased) {
        findings_add(settings->faults, block->line,
                     "this line starts a new block, which has no %s; if it is a comment, put # "
                     "before it",
                     missing);
        return false;
    }
    if (missing) {
        report_missing(has_id ? settings->faults : settings->warnings, block, missing);
        return false;
    }
    bool set_aside = is_first_of_purpose(block, purposes);
    const char *reason;
    if (!filter_on)
        reason = has_id ? "all messages go to the first, since that has no " FILTER_ID
                        : "all messages go to the first";
    else if (!has_id)
        reason = "it has no " FILTER_ID;
    else if (set_aside)
        reason = "the first later block with each Purpose is left out of the RXA filter; remove "
                 "its Purpose line to send to it";
    else
        return true;
    findings_add(settings->warnings, block->line, "this block is not used: %s", reason);
    return false;
}

static void check_ids(Settings *settings, const GPtrArray *members)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < members->len; i++) {
        const Entry *id = block_get(members->pdata[i], FILTER_ID);
        if (id &&
            !g_hash_table_add(seen, g_ascii_strdown(id->value.data, (gssize)id->value.length)))
            findings_add(settings->faults, id->line,
                         "an earlier block has the same " FILTER_ID
                         " (letter case does not count); give each block its own");
    }
}

GPtrArray *members_choose(Settings *settings, const GPtrArray *blocks)
{
    Block *first = blocks->pdata[0];
    const char *missing = block_missing_key(first);
    if (missing)
        report_missing(settings->faults, first, missing);

    GPtrArray *members = g_ptr_array_new();
    g_ptr_array_add(members, first);
    bool filter_on = block_get(first, FILTER_ID) != NULL;
    g_autoptr(GHashTable) purposes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 1; i < blocks->len; i++) {
        check_folder_keys(settings, first, blocks->pdata[i]);
        if (joins(settings, blocks->pdata[i], filter_on, purposes))
            g_ptr_array_add(members, blocks->pdata[i]);
    }
    check_ids(settings, members);
    return members;
}
