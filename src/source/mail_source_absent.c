/* `Source: MAIL` in a build without GMime. Its check lets no config through. */
#include "source/mail_source.h"

static bool check(G_GNUC_UNUSED const SourceOptions *options, const char **key, GError **error)
{
    *key = "Source";
    return fail(error, "this smm was built without GMime, which Source: MAIL needs; install "
                       "libgmime-3.0-dev, and build it again");
}

static void poll_nothing(G_GNUC_UNUSED Door *door, G_GNUC_UNUSED Outcome *failure)
{
    g_assert_not_reached();
}

const Source mail_source = {
    .name = "MAIL", .default_time = "every 1m", .check = check, .poll = poll_nothing};
