#include "config/peers.h"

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

void peers_find(Settings *settings)
{
    const Source *source = settings->receiving.source;
    for (unsigned i = 0; i < settings->destinations->len; i++) {
        Destination *to = settings->destinations->pdata[i];
        CatalogOptions *tables = &to->tables;
        if (*tables->peer) {
            tables->comes_from = tables->goes_to = number_of(g_strdup(tables->peer));
            continue;
        }
        if (source && source->place)
            tables->comes_from = number_of(source->place(&settings->receiving));
        if (to->transport->place && settings->destinations->len == 1)
            tables->goes_to = number_of(to->transport->place(to));
    }
}
