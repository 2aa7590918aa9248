#include "cli/run_web.h"

#include "cli/check_connection.h"
#include "report/board.h"
#include "util/log.h"

#include <errno.h>
#include <sysexits.h>
#include <unistd.h>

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

int run_web_start(const WebSettings *settings, const char *const *roots, WebServer **server)
{
    if (!settings->listen)
        return EX_OK;
    /* Without a port, the kernel would choose one, and no one would know which. */
    if (!g_regex_match_simple("^(\\[.+\\]|[^:]+):[0-9]+$", settings->listen, 0, 0)) {
        log_to_stderr("'listen' under [web] needs an address and a port, such as 127.0.0.1:8480");
        return EX_CONFIG;
    }
    g_autoptr(GError) error = NULL;
    *server = web_start(settings, roots, check_connection, &error);
    if (*server)
        return EX_OK;

    /* cron may start a daemon every minute, and mails whatever the second one prints. */
    bool is_second = error->code == EADDRINUSE && are_all_served(roots);
    if (!is_second)
        log_to_stderr("%s", error->message);
    else if (isatty(STDERR_FILENO))
        log_to_stderr("another smm is already serving these folders");
    return is_second ? EX_UNAVAILABLE : EX_CONFIG;
}
