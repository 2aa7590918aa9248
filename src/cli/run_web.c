#include "cli/run_web.h"

#include "cli/check_connection.h"
#include "report/board.h"
#include "util/log.h"
#include "util/stamp.h"

#include <errno.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#define NO_PORT "'listen' under [web] needs an address and a port, such as 127.0.0.1:8480"

static bool are_all_served(const char *const *roots)
{
    Board *board = board_new(roots);
    g_autoptr(GPtrArray) all = board_read(board, 0);
    board_free(board);
    for (unsigned i = 0; i < all->len; i++)
        if (!((const Facts *)all->pdata[i])->served)
            return false;
    return all->len > 0;
}

/* Without one, the kernel would choose, and no one would know which. */
static bool has_port(const char *address)
{
    return g_regex_match_simple("^(\\[.+\\]|[^:]+):[0-9]+$", address, 0, 0) &&
           g_ascii_string_to_unsigned(strrchr(address, ':') + 1, 10, 1, UINT16_MAX, NULL, NULL);
}

bool run_web_check(const WebSettings *settings, GString *report)
{
    if (!settings->listen)
        return true;
    g_autoptr(GError) error = NULL;
    bool well = has_port(settings->listen) ? web_check(settings, &error) : fail(&error, NO_PORT);
    if (!well)
        check_say(report, "web page: %s", error->message);
    g_autofree char *warning = well ? web_warning(settings) : NULL;
    if (warning)
        check_say(report, "web page: %s (warning)", warning);
    Stamp token;
    if (well && stamp_path(settings->token_file, &token) && token.mode & S_IROTH)
        check_say(report,
                  "web page: any user can read the token in %s, and so see patient data; "
                  "run chmod o= on it (warning)",
                  settings->token_file);
    return well;
}

int run_web_start(const WebSettings *settings, const char *const *roots, WebServer **server)
{
    if (!settings->listen)
        return EX_OK;
    if (!has_port(settings->listen)) {
        log_to_stderr(NO_PORT);
        return EX_CONFIG;
    }
    g_autoptr(GError) error = NULL;
    *server = web_start(settings, roots, check_connection, &error);
    if (*server) {
        g_autofree char *warning = web_warning(settings);
        if (warning)
            log_to_stderr("%s", warning);
        return EX_OK;
    }

    /* cron may start a daemon every minute, and mails whatever the second one prints. */
    bool is_second = error->code == EADDRINUSE && are_all_served(roots);
    if (!is_second)
        log_to_stderr("%s", error->message);
    else if (isatty(STDERR_FILENO))
        log_to_stderr(ALREADY_SERVED);
    return is_second ? EX_UNAVAILABLE : EX_CONFIG;
}
