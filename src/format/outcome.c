#include "format/outcome.h"

void outcome_set(Outcome *outcome, Verdict verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    /* Freed last, since the new reason may quote the old one. */
    g_free(outcome->reason);
    outcome->reason = reason;
    outcome->verdict = verdict;
}

void onward_visit(const GString *onward, OnwardVisitor *visit, void *data)
{
    g_auto(GStrv) lines = g_strsplit(onward ? onward->str : "", "\n", -1);
    for (char **line = lines; *line && **line; line++) {
        char *folder;
        uint64_t number = g_ascii_strtoull(*line, &folder, 10);
        visit(data, folder + (*folder == ' '), number);
    }
}

static void append(GString **whole, const GString *part)
{
    if (part)
        *whole =
            g_string_append_len(*whole ? *whole : g_string_new(NULL), part->str, (gssize)part->len);
}

void outcome_join(Outcome *whole, const Outcome *part)
{
    if (whole->verdict != VERDICT_REJECTED && (part->reason || whole->verdict != part->verdict)) {
        g_free(whole->reason);
        whole->reason = g_strdup(part->reason);
        whole->verdict = part->verdict;
    }
    whole->transmitted |= part->transmitted;
    append(&whole->response, part->response);
    append(&whole->update, part->update);
}

void outcome_clear(Outcome *outcome)
{
    g_free(outcome->reason);
    g_clear_pointer(&outcome->response, string_free);
    g_clear_pointer(&outcome->update, string_free);
    g_clear_pointer(&outcome->onward, string_free);
    *outcome = (Outcome){0};
}

char *reason_without_detail(const char *reason)
{
    const char *end = strstr(reason, BEFORE_DETAIL);
    return end ? g_strndup(reason, (size_t)(end - reason)) : g_strdup(reason);
}
