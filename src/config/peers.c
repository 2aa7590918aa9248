#include "config/peers.h"

#include "database/db.h"
#include "util/digest.h"

/* Takes the words, which may be NULL. The number is stored, so it must never change. */
static uint32_t number_of(char *words)
{
    if (!words)
        return 0;
    Digest digest = digest_of(span_of(""), span_of(words));
    g_free(words);
    guint32 number;
    memcpy(&number, digest.bytes, sizeof number);
    return GUINT32_FROM_BE(number) | 1;
}

/* One end of a link. With no user id, any of several sites may be at the other. */
static char *place_of_link(const char *address, const char *user_id)
{
    return *user_id ? g_strjoin("\n", "link", address, user_id, NULL) : NULL;
}

static char *place_of_source(const SourceOptions *source, const char *folder)
{
    if (source->sql.tables)
        return db_place(source->sql.database, folder);
    if (!source->source || !g_str_equal(source->source->name, "SMM"))
        return NULL;
    return place_of_link(*source->url ? source->url : source->access.address,
                         source->access.user_id);
}

static char *place_of_destination(const Destination *to)
{
    if (*to->database)
        return db_place(to->database, to->folder);
    if (!to->transport || !g_str_equal(to->transport->name, "SMM"))
        return NULL;
    return to->called_at ? place_of_link(to->called_at->address, to->called_at->user_id)
                         : place_of_link(to->url, to->user_id);
}

void peers_find(Settings *settings)
{
    for (unsigned i = 0; i < settings->destinations->len; i++) {
        Destination *to = settings->destinations->pdata[i];
        CatalogOptions *tables = &to->tables;
        if (*tables->peer) {
            tables->comes_from = tables->goes_to = number_of(g_strdup(tables->peer));
        } else if (*to->database || settings->receiving.sql.tables) {
            tables->comes_from = number_of(place_of_source(&settings->receiving, to->folder));
            tables->goes_to =
                settings->destinations->len == 1 ? number_of(place_of_destination(to)) : 0;
        }
    }
}
