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

void outcome_clear(Outcome *outcome)
{
    g_free(outcome->reason);
    g_clear_pointer(&outcome->response, string_free);
    g_clear_pointer(&outcome->update, string_free);
    g_clear_pointer(&outcome->onward, string_free);
    *outcome = (Outcome){0};
}
