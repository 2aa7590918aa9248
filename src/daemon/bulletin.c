#include "daemon/bulletin.h"

#include "daemon/search.h"
#include "util/log.h"

#include <inttypes.h>

static const struct {
    Ending ending;
    const char *words;
} standings[] = {
    [STANDING_WELL] = {ENDING_WELL, "working again"},
    [STANDING_OFF_DUTY] = {ENDING_TRY_LATER, "holding messages until it may send"},
    [STANDING_TRY_LATER] = {ENDING_TRY_LATER, "cannot send for now"},
    [STANDING_SETUP_PROBLEM] = {ENDING_SETUP_PROBLEM, "set-up problem"},
    [STANDING_LOCKED_OUT] = {ENDING_LOCKED_OUT, "skipped"},
    [STANDING_GONE] = {ENDING_WELL, "no longer a connection"},
};

G_GNUC_PRINTF(2, 0) static void say(const Bulletin *bulletin, const char *format, va_list arguments)
{
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    if (bulletin->notify)
        bulletin->notify(sentence);
}

void bulletin_say(const Bulletin *bulletin, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(bulletin, format, arguments);
    va_end(arguments);
}

void bulletin_complain(Bulletin *bulletin, Ending ending, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(bulletin, format, arguments);
    va_end(arguments);
    if (bulletin->mode == SERVE_ONCE)
        bulletin->summary.ending = MAX(bulletin->summary.ending, ending);
}

void bulletin_complain_of_no_connection(Bulletin *bulletin)
{
    g_autofree char *advice = search_advice(bulletin->near_miss);
    bulletin_complain(bulletin, ENDING_SETUP_PROBLEM, "no connection %s: %s",
                      bulletin->mode == SERVE_ONCE ? "found" : "yet", advice);
}

static GString *describe_standing(const Account *account)
{
    GString *text = g_string_new(standings[account->standing].words);
    if (account->problem)
        g_string_append_printf(text, ": %s", account->problem);
    return text;
}

void bulletin_tell(const Bulletin *bulletin, const char *path, Account *account)
{
    if (bulletin->mode == SERVE_ONCE || !account->seen || account->told ||
        (bulletin->starting && account->standing == STANDING_LOCKED_OUT))
        return;
    account->told = true;
    g_autoptr(GString) text = describe_standing(account);
    bulletin_say(bulletin, "%s: %s", path, text->str);
}

void bulletin_report(Bulletin *bulletin, const char *path, Account *account, const Report *report,
                     bool stopping)
{
    if (!account->seen) {
        if (report->standing == STANDING_GONE)
            return;
        account->seen = true;
        account->told = true; /* a good start is no news */
    }
    account->accepted = MAX(account->accepted, report->accepted);
    account->rejected = MAX(account->rejected, report->rejected);
    if (stopping)
        return;

    account->held_files = report->held_files;
    bool has_problem = standings[report->standing].ending != ENDING_WELL;
    const char *problem = has_problem ? report->problem : NULL;
    if (report->standing == account->standing && g_strcmp0(problem, account->problem) == 0)
        return;
    account->standing = report->standing;
    g_free(account->problem);
    account->problem = g_strdup(problem);
    account->told = false;
    bulletin_tell(bulletin, path, account);
}

static void append_count(GString *text, uint64_t count, const char *noun, const char *verb)
{
    if (count)
        g_string_append_printf(text, "%s%" PRIu64 " %s%s %s", text->len ? "; " : "", count, noun,
                               count == 1 ? "" : "s", verb);
}

static void complain_of_account(Bulletin *bulletin, const char *path, const Account *account)
{
    Ending ending = standings[account->standing].ending;
    g_autoptr(GString) text = g_string_new(NULL);
    append_count(text, account->rejected, "message", "rejected");
    append_count(text, account->held_files, "file", "held");
    if (text->len)
        g_string_append(text, " (see " LOG_NAME ")");
    bulletin->summary.ending = MAX(bulletin->summary.ending, ending);
    if (ending != ENDING_WELL && account->standing != STANDING_OFF_DUTY) {
        g_autoptr(GString) standing = describe_standing(account);
        g_string_append_printf(text, "%s%s", text->len ? "; " : "", standing->str);
    }
    if (text->len)
        bulletin_complain(bulletin, MAX(ending, ENDING_LEFTOVERS), "%s: %s", path, text->str);
}

void bulletin_close(Bulletin *bulletin, const char *path, Account *account)
{
    if (bulletin->mode == SERVE_ONCE)
        complain_of_account(bulletin, path, account);
    bulletin->summary.connections += account->seen && !account->is_repeat;
    bulletin->summary.accepted += account->accepted;
    bulletin->summary.rejected += account->rejected;
    g_free(account->problem);
    *account = (Account){0};
}
