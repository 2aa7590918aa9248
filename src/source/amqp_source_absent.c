/* `Source: AMQP` in a build without rabbitmq-c. Its check lets no config through. */
#include "source/amqp_source.h"

#include "transport/amqp_transport.h"

static bool check(G_GNUC_UNUSED const SourceOptions *options, const char **key, GError **error)
{
    *key = "Source";
    return fail(error, WITHOUT_RABBITMQ("Source: AMQP"));
}

static void poll_nothing(G_GNUC_UNUSED Door *door, G_GNUC_UNUSED Outcome *failure)
{
    g_assert_not_reached();
}

const Source amqp_source = {
    .name = "AMQP",
    .default_time = "every 1m",
    .keys = AMQP_SOURCE_KEYS,
    .check = check,
    .poll = poll_nothing,
};
